/* The twin of bank.py. A transfer is chosen in two halves of one atomic step, so no state between them is stored.
 * With one d_step for each of 1,000 transfers, the search is no faster, and gcc takes several times as long. */

#include "each.h"

#define MONEY 15

byte balance[Account];
unsigned payer : 4, amount : 4;  /* Both are 0 between steps. */

#define FOUND(founder) \
    :: balance[founder] = MONEY
#define FROM(account, n) \
    :: d_step { balance[account] > n -> payer = account; amount = n + 1 }
#define TO(payee) \
    :: d_step { payer != payee -> \
        balance[payer] = balance[payer] - amount; balance[payee] = balance[payee] + amount; \
        payer = 0; amount = 0 \
    }
#define PLUS(account)  + balance[account]

active proctype Bank() {
    if
    FOR1(Account, FOUND)
    fi;
end:
    do
    :: atomic { if FOR2(Account, 10, FROM) fi; if FOR1(Account, TO) fi }
    INVARIANT((0 FOR1(Account, PLUS)) == MONEY)
    od
}
