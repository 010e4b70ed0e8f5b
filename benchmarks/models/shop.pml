/* The twin of shop.py. `orders` has a bit for each quantity of each product, in one set for each customer. */

#include "each.h"

#if Product > 4
#error "a set is one byte"
#endif

#define CAPITAL  10
#define RATION   2

byte cash, stock[Product], orders[Customer];

#define ORDER(p, n)    (p * RATION + n)  /* For a quantity of n + 1. */
#define ORDERED(c, p)  ((orders[c] >> p * RATION) & 3)

#define RESTOCK(p) \
    :: d_step { cash > 0 -> cash--; stock[p]++ }
#define ACTIONS(c, p, n) \
    :: d_step { stock[p] > n && !ORDERED(c, p) -> stock[p] = stock[p] - (n + 1); ADD(orders[c], ORDER(p, n)) } \
    :: d_step { HAS(orders[c], ORDER(p, n)) -> REMOVE(orders[c], ORDER(p, n)); stock[p] = stock[p] + (n + 1) } \
    :: d_step { HAS(orders[c], ORDER(p, n)) -> REMOVE(orders[c], ORDER(p, n)); cash = cash + (n + 1) }

/* The two bits of ORDERED add up to the quantity. A byte that is overdrawn wraps, so the books do not balance. */
#define STOCK(p)        + stock[p]
#define QUANTITY(c, p)  + ORDERED(c, p)
#define ONCE(c, p)      && ORDERED(c, p) != 3

active proctype Shop() {
    cash = CAPITAL;
end:
    do
    FOR1(Product, RESTOCK)
    FOR3(Customer, Product, RATION, ACTIONS)
    INVARIANT((cash FOR1(Product, STOCK) FOR2(Customer, Product, QUANTITY)) == CAPITAL FOR2(Customer, Product, ONCE))
    od
}
