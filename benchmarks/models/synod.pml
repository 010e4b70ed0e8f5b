/* The twin of synod.py. A proposal is numbered ballot * Value + value, so later ballots have greater numbers.
 * An acceptor promises a ballot at most once, and a ballot has at most one proposal, so tables hold the messages. */

#include "each.h"

#if Acceptor > 8 || Ballot > 8
#error "a set is one byte"
#endif

byte promised[Acceptor];           /* 1 + the ballot, or 0. */
byte last_vote[Acceptor];          /* 1 + the proposal, or 0. */
byte prepares;                     /* A set of ballots. */
byte promisers[Ballot];            /* A set of acceptors. */
byte reported[Ballot * Acceptor];  /* The last_vote in a promise. */
byte proposed[Ballot];             /* 1 + the value, or 0. */
byte voters[Ballot * Value];       /* A set of acceptors. */

#define MEMBER(set, a)  + (((set) >> a) & 1)
#define MAJORITY(set)   (2 * (0 EACH(Acceptor, MEMBER, set)) > Acceptor)
#define REPORT(b, a)    reported[b * Acceptor + a]

/* A quorum leaves no trace in the state, so it is enough that one exists: the promisers who report no more than
 * some report of this value are a majority, or those who report nothing are. */
#define UP_TO(b, limit, a)  + (HAS(promisers[b], a) && REPORT(b, a) <= limit)
#define QUORUM(b, limit)    (2 * (0 EACH(Acceptor, UP_TO, b, limit)) > Acceptor)
#define BACKS(b, v, a)      || (REPORT(b, a) && (REPORT(b, a) - 1) % Value == v && QUORUM(b, REPORT(b, a)))

#define PREPARE(b) \
    :: d_step { !HAS(prepares, b) -> ADD(prepares, b) }
#define PROMISE(a, b) \
    :: d_step { HAS(prepares, b) && promised[a] <= b -> \
        promised[a] = b + 1; ADD(promisers[b], a); REPORT(b, a) = last_vote[a] \
    }
#define PROPOSE(b, v) \
    :: d_step { !proposed[b] && (QUORUM(b, 0) EACH(Acceptor, BACKS, b, v)) -> proposed[b] = v + 1 }
#define VOTE(a, b) \
    :: d_step { proposed[b] && promised[a] <= b + 1 -> \
        promised[a] = b + 1; last_vote[a] = b * Value + proposed[b]; ADD(voters[last_vote[a] - 1], a) \
    }

#define KEEPS(b, v, later)  && (later <= b || !proposed[later] || proposed[later] == v + 1)
#define CLAIMS(b, v) \
    && (proposed[b] == v + 1 -> \
        (!MAJORITY(voters[b * Value + v]) || (true EACH(Ballot, KEEPS, b, v))) : !voters[b * Value + v])

active proctype Synod() {
    prepares = 0;
end:
    do
    FOR1(Ballot, PREPARE)
    FOR2(Acceptor, Ballot, PROMISE)
    FOR2(Ballot, Value, PROPOSE)
    FOR2(Acceptor, Ballot, VOTE)
    INVARIANT(true FOR2(Ballot, Value, CLAIMS))
    od
}
