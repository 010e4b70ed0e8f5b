/* The twin of TwoPhase in tests/models/two_phase.py. Each phase is a set of managers, and the rest have aborted. */

#include "each.h"

mtype = { COMMITTED, ABORTED };
mtype outcome;  /* 0 is None. */
unsigned working : Manager, prepared : Manager, committed : Manager, sent : Manager, counted : Manager;

#define aborted  (ALL(Manager) & ~(working | prepared | committed))

#define ACTIONS(m) \
    :: d_step { HAS(working, m) -> REMOVE(working, m); ADD(prepared, m); ADD(sent, m) }  /* prepare */ \
    :: d_step { HAS(working, m) -> REMOVE(working, m) }                                  /* abort */ \
    :: d_step { !outcome && HAS(sent, m) -> ADD(counted, m) }                            /* count_vote */ \
    :: d_step { outcome ->                                                               /* learn */ \
        REMOVE(working, m); REMOVE(prepared, m); \
        committed = (outcome == COMMITTED -> committed | BIT(m) : committed & ~BIT(m)) \
    }

active proctype TwoPhase() {
    working = ALL(Manager);
end:
    do
    FOR1(Manager, ACTIONS)
    :: d_step { !outcome && counted == ALL(Manager) -> outcome = COMMITTED }
    :: d_step { !outcome -> outcome = ABORTED }
    INVARIANT(
        !(committed && aborted)
        && !(counted & ~sent)
        && (outcome != COMMITTED || counted == ALL(Manager))
        && (!committed || outcome == COMMITTED)
        && !(sent & ~(prepared | (outcome == COMMITTED -> committed : (outcome == ABORTED -> aborted : 0))))
        && (!outcome || outcome == COMMITTED || outcome == ABORTED)
    )
    od
}
