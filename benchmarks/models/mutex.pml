/* The twin of mutex.py. A lane never holds more than two messages, so it is one byte with the first in its low half.
 * A message is a request's ticket, or REPLY. */

#include "each.h"

#if Id > 8 || bound < 2 || bound > 14
#error "a set is one byte, and a lane is two half bytes"
#endif

#define REPLY 15

byte highest[Id];
byte ticket[Id];  /* 0 is None. */
byte awaited[Id], deferred[Id], inside;
byte lanes[Id * Id];

#define LANE(p, q)  lanes[p * Id + q]
#define HEAD(p, q)  (LANE(p, q) & 15)
#define TAKE(p, q)  LANE(p, q) = LANE(p, q) >> 4
#define SEND(p, q, message) \
    assert(LANE(p, q) < 16); LANE(p, q) = (LANE(p, q) -> LANE(p, q) | ((message) << 4) : message)

#define REQUEST(p, q)  if :: p != q -> SEND(p, q, ticket[p]) :: else fi;
#define RELEASE(p, q)  if :: HAS(deferred[p], q) -> SEND(p, q, REPLY) :: else fi;

#define ACTIONS(p) \
    :: d_step { !ticket[p] && highest[p] < bound ->                            /* ask */ \
        highest[p]++; ticket[p] = highest[p]; \
        EACH(Id, REQUEST, p) awaited[p] = ALL(Id) & ~BIT(p) \
    } \
    :: d_step { ticket[p] && !awaited[p] && !HAS(inside, p) -> ADD(inside, p) }  /* enter */ \
    :: d_step { HAS(inside, p) ->                                              /* leave */ \
        REMOVE(inside, p); ticket[p] = 0; \
        EACH(Id, RELEASE, p) deferred[p] = 0 \
    }

#define ARRIVAL(source, p) \
    :: d_step { source != p && LANE(source, p) -> \
        if \
        :: HEAD(source, p) == REPLY -> assert(HAS(awaited[p], source)); REMOVE(awaited[p], source)  /* count */ \
        :: else ->                                                                                /* consider */ \
            highest[p] = (highest[p] < HEAD(source, p) -> HEAD(source, p) : highest[p]); \
            if \
            :: ticket[p] && ticket[p] * Id + p < HEAD(source, p) * Id + source -> ADD(deferred[p], source) \
            :: else -> SEND(p, source, REPLY) \
            fi \
        fi; \
        TAKE(source, p) \
    }

#define WAITS(p, q)  && (!HAS(deferred[p], q) || HAS(awaited[q], p))

active proctype Mutex() {
    inside = 0;
end:
    do
    FOR1(Id, ACTIONS)
    FOR2(Id, Id, ARRIVAL)
    INVARIANT(!(inside & (inside - 1)) FOR2(Id, Id, WAITS))
    od
}
