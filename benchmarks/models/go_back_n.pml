/* The twin of go_back_n.py. Each queue is packed into one integer, with its head in the lowest bits, which Spin
 * searches faster than it does channels. */

#include "each.h"

#if Item > 4 || bound > 7
#error "an item has two bits, and a queue is one int"
#endif

#define WINDOW   3
#define MODULUS  (WINDOW + 1)

int frames;  /* Four bits for each: the item above the number. */
unsigned acks : 14, window : 6, base : 2, expected : 2;
unsigned frames_size : 3, acks_size : 3, window_size : 2;

#define AT(queue, bits, i)        ((queue >> bits * (i)) & ALL(bits))
#define APPEND(queue, bits, x)    queue = queue | ((x) << bits * queue##_size); queue##_size++
#define DROP(queue, bits, count)  queue = queue >> bits * (count); queue##_size = queue##_size - (count)

#define OFFSET(number)  (((number) + MODULUS - base) % MODULUS)

#define WRITE(item) \
    :: d_step { window_size < WINDOW && window_size < bound -> APPEND(window, 2, item) }
#define TRANSMIT(offset) \
    :: d_step { offset < window_size && frames_size < bound -> \
        APPEND(frames, 4, AT(window, 2, offset) * MODULUS + (base + offset) % MODULUS) \
    }
#define HAS_ARRIVED(i)  && (i >= acks_size || OFFSET(AT(acks, 2, i)) <= OFFSET(expected))

active proctype GoBackN() {
    base = 0;
end:
    do
    FOR1(Item, WRITE)
    FOR1(WINDOW, TRANSMIT)
    :: d_step { frames_size ->  /* receive */
        if
        :: AT(frames, 2, 0) == expected ->
            assert(OFFSET(expected) < window_size && AT(frames, 2, 1) == AT(window, 2, OFFSET(expected)));
            expected = (expected + 1) % MODULUS
        :: else
        fi;
        DROP(frames, 4, 1)
    }
    :: d_step { acks_size < bound -> APPEND(acks, 2, expected) }  /* acknowledge */
    :: d_step { acks_size ->  /* slide */
        assert(OFFSET(AT(acks, 2, 0)) <= window_size);
        DROP(window, 2, OFFSET(AT(acks, 2, 0))); base = AT(acks, 2, 0); DROP(acks, 2, 1)
    }
    :: d_step { frames_size -> DROP(frames, 4, 1) }  /* lose_frame */
    :: d_step { acks_size -> DROP(acks, 2, 1) }  /* lose_ack */
    INVARIANT(OFFSET(expected) <= window_size FOR1(bound, HAS_ARRIVED))
    od
}
