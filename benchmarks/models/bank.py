"""Transfers between accounts. With 10 accounts, the one action has 1,000 choices of arguments."""

from typing import Annotated

from annotated_types import Interval

from geeg import Machine, Sort, action, invariant, require

MONEY = 15

Balance = Annotated[int, Interval(ge=0, le=MONEY)]
Amount = Annotated[int, Interval(ge=1, le=10)]


class Account(Sort): ...


class Bank(Machine):
    balance: dict[Account, Balance]

    def __init__(self, founder: Account) -> None:
        self.balance = {account: MONEY if account == founder else 0 for account in Account}

    @action
    def transfer(self, payer: Account, payee: Account, amount: Amount) -> None:
        require(payer != payee and self.balance[payer] >= amount)
        self.balance[payer] -= amount
        self.balance[payee] += amount

    @invariant
    def money_is_conserved(self) -> bool:
        return sum(self.balance.values()) == MONEY
