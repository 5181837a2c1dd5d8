"""Sums of money, in cents."""


def discounted(price, percent):
    """The price with a percentage taken off.

    >>> discounted(200, 10)
    180
    """
    saving = price * percent // 100
    return price - saving


def split(total, people):
    share, extra = divmod(total, people)
    return [share + 1 if person < extra else share for person in range(people)]


def postage(weight, express=False):
    cost = 300 + weight * 2
    if express:
        cost += cost // 2
    return min(cost, 2000)


def formatted(cents):
    sign = "-" if cents < 0 else ""
    whole, part = divmod(abs(cents), 100)
    return f"{sign}{whole}.{part:02}"


class Account:
    def __init__(self, balance=0):
        self.balance = balance
        self.history = []

    def pay_in(self, amount):
        self.balance += amount
        self.history.append(amount)

    def take_out(self, amount):
        if amount > self.balance:
            return False
        self.pay_in(-amount)
        return True
