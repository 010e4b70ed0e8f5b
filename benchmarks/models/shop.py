"""A shop that sells at cost. No integer declares a range: only the guards keep the states finite."""

from collections import Counter
from dataclasses import dataclass

from geeg import Machine, Sort, action, distinct, invariant, require

CAPITAL = 10
RATION = 2


class Customer(Sort, size=2): ...


class Product(Sort, size=2): ...


@dataclass(frozen=True)
class Order:
    customer: Customer
    product: Product
    quantity: int


class Shop(Machine):
    cash: int = CAPITAL
    stock: Counter[Product]
    orders: set[Order]

    @action
    def restock(self, product: Product) -> None:
        require(self.cash > 0)
        self.cash -= 1
        self.stock[product] += 1

    @action
    def place(self, customer: Customer, product: Product, quantity: int) -> None:
        require(0 < quantity <= min(RATION, self.stock[product]))
        require(not any(order.customer == customer and order.product == product for order in self.orders))
        self.stock[product] -= quantity
        self.orders.add(Order(customer, product, quantity))

    @action
    def cancel(self, order: Order) -> None:
        require(order in self.orders)
        self.orders.remove(order)
        self.stock[order.product] += order.quantity

    @action
    def pay(self, order: Order) -> None:
        require(order in self.orders)
        self.orders.remove(order)
        self.cash += order.quantity

    @invariant
    def the_books_balance(self) -> bool:
        return self.cash + self.stock.total() + sum(order.quantity for order in self.orders) == CAPITAL

    @invariant
    def nothing_is_overdrawn(self, product: Product) -> bool:
        return self.cash >= 0 and self.stock[product] >= 0

    @invariant
    def nobody_orders_a_product_twice(self) -> bool:
        return distinct((order.customer, order.product) for order in self.orders)
