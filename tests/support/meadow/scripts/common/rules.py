import random

SIDE = 100.0
PRICE = 2
REACH = 8.0


def somewhere():
    return random.uniform(0, SIDE), 0.0, random.uniform(0, SIDE)
