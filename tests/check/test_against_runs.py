"""Random coroutines are run while their entity is destroyed at random, and compared with the check."""

import contextlib
import random

from hosts import write_project

from engine_host.check.project import check_project

_SIMPLE = ("entity.hp", "await wait()", "if entity.isDestroyed: return", "if coin(): return")
_COMPOUND = (
    ("if coin():", "else:"),
    ("while coin():",),
    ("while coin():", "else:"),
    ("while not entity.isDestroyed and coin():",),
    ("if not entity.isDestroyed:",),
    ("try:", "except TimeoutError:"),
    ("try:", "finally:"),
)


def _block(dice, depth, in_loop):
    for _ in range(dice.randint(1, 3)):
        if depth < 4 and dice.random() < 0.35:
            for head in dice.choice(_COMPOUND):
                yield " " * depth + head
                yield from _block(dice, depth + 1, head.startswith("while") or in_loop)
        else:
            yield " " * depth + dice.choice(_SIMPLE + ("if coin(): break", "if coin(): continue") * in_loop)


def _touches_the_dead(code, dice):
    class Entity:
        isDestroyed = touched = False

        @property
        def hp(self):
            self.touched |= self.isDestroyed

    async def wait():
        entity.isDestroyed |= dice.random() < 0.5
        if dice.random() < 0.25:
            raise TimeoutError

    names = {"wait": wait, "coin": lambda: dice.random() < 0.5}
    exec(code, names)
    for _ in range(300):
        entity = Entity()
        with contextlib.suppress(StopIteration, TimeoutError):
            names["act"](entity).send(None)
        if entity.touched:
            return True
    return False


def test_every_use_of_a_destroyed_entity_is_foreseen(tmp_path):
    dice = random.Random(5)
    scripts = {f"s{n}": "\n".join(["async def act(entity):", *_block(dice, 1, False)]) for n in range(400)}
    write_project(tmp_path, {f"scripts/base/{name}.py": code for name, code in scripts.items()})
    flagged = {each.path.stem for each in check_project(tmp_path).findings if each.code == "stale-entity"}
    faulty = {name for name, code in scripts.items() if _touches_the_dead(code, dice)}
    assert len(faulty) > 30
    assert not [scripts[name] for name in faulty - flagged]
    # The rest need a rarer run than these, or a path that the check cannot rule out.
    assert len(flagged - faulty) < len(flagged) / 10
