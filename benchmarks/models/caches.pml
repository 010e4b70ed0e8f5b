/* The twin of CachesAreCoherent in caches.py. `cells` is the abstract memory: a write takes its step too, a read
 * must give its result, and it must equal the view in every state. */

#include "each.h"

byte cells[Address];
byte ram[Address];
byte owner[Address];         /* 1 + the core, or 0. */
byte lines[Core * Address];  /* 1 + the word, or 0. */

#define LINE(c, a)     lines[(c) * Address + a]
#define VIEW(a)        (owner[a] -> LINE(owner[a] - 1, a) - 1 : ram[a])
#define WRITE_BACK(a)  ram[a] = VIEW(a); owner[a] = 0

#define CLEAR(w, a)    cells[a] = w; ram[a] = w;
#define START(w)       :: d_step { EACH(Address, CLEAR, w) }

#define DROP(c, a, other)  LINE(other, a) = (other == c -> LINE(c, a) : 0);
#define WRITE(c, a, w) \
    :: d_step { owner[a] == c + 1 -> LINE(c, a) = w + 1; cells[a] = w }
#define ACTIONS(c, a) \
    :: d_step { LINE(c, a) && LINE(c, a) - 1 != cells[a] -> assert(false) }               /* read */ \
    :: d_step { !LINE(c, a) -> WRITE_BACK(a); LINE(c, a) = ram[a] + 1 }                   /* fetch */ \
    :: d_step { LINE(c, a) && !owner[a] -> EACH(Core, DROP, c, a) owner[a] = c + 1 }      /* acquire */ \
    :: d_step { LINE(c, a) -> WRITE_BACK(a); LINE(c, a) = 0 }                             /* evict */

#define ONLY_COPY(c, a)  && (!owner[a] || (LINE(c, a) != 0) == (owner[a] == c + 1))
#define IN_STEP(a)       && cells[a] == VIEW(a)

active proctype CachesAreCoherent() {
    if
    FOR1(Word, START)
    fi;
end:
    do
    FOR3(Core, Address, Word, WRITE)
    FOR2(Core, Address, ACTIONS)
    INVARIANT(true FOR2(Core, Address, ONLY_COPY) FOR1(Address, IN_STEP))
    od
}
