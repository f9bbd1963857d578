import textwrap

import pytest

STALE = "# finds: stale-entity"

METHODS = {
    "plain": f"""
        self.hp = 1
        await wait()
        print(self.id, self.className, self)
        self.hp = 2  {STALE}
        self.hp = 3
    """,
    "within one statement": f"""
        self.hp = await wait()  {STALE}
    """,
    "augmented": f"self.hp += await wait()  {STALE}",
    "argument": f"self.client.show(await wait())  {STALE}",
    "evaluated before": "await wait(self.hp)",
    "tested": """
        await wait()
        if self.isDestroyed:
            print(self.hp)
            return
        self.hp = 1
    """,
    "tested, but goes on": f"""
        await wait()
        if self.isDestroyed:
            print("gone")
        self.hp = 1  {STALE}
    """,
    "tested too early": f"""
        await wait()
        if not self.isDestroyed:
            self.hp = 1
            await wait()
            self.hp = 2  {STALE}
    """,
    "short circuits": f"""
        await wait()
        not self.isDestroyed and self.heal()
        x = 0 if self.isDestroyed else self.hp
        if self.isDestroyed or self.hp < 0 or flag:
            return
        self.hp = 1
        await wait()
        if flag and self.isDestroyed:
            return
        self.hp = 2  {STALE}
    """,
    "one branch waits": f"""
        if flag:
            await wait()
        else:
            self.hp = 1
        self.hp = 2  {STALE}
    """,
    "the branch that waits leaves": """
        if flag:
            return await wait()
        elif flag is None:
            raise ValueError(await wait())
        self.hp = 2
    """,
    "match": f"""
        match flag:
            case 1:
                await wait()
            case 2:
                self.hp = 1
        self.hp = 2  {STALE}
    """,
    "next time round": f"""
        for _ in range(3):
            self.hp += 1  {STALE}
            await wait()
    """,
    "continue skips the test": f"""
        while flag:
            self.hp += 1  {STALE}
            if await wait():
                continue
            if self.isDestroyed:
                break
    """,
    "loop condition tests": """
        while not self.isDestroyed:
            self.hp += 1
            await wait()
    """,
    "handler": f"""
        try:
            await wait()
            assert not self.isDestroyed
        except TimeoutError:
            self.hp = 0  {STALE}
        else:
            self.hp = 1
    """,
    "finally": f"""
        try:
            return await wait()
        finally:
            self.hp = 0  {STALE}
    """,
    "async with": f"""
        async with asyncio.timeout(1), asyncio.TaskGroup():
            self.hp = 1
        self.hp = 1  {STALE}
        assert not self.isDestroyed
        async with flag:
            self.hp = 2  {STALE}
    """,
    "async for": f"""
        async for each in flag:
            self.hp = each  {STALE}
    """,
    "comprehension": f"[await wait(self.hp) for _ in flag]  {STALE}",
    "looked up again": """
        key = self.id
        await wait()
        if key not in KBEngine.entities:
            return
        self.hp = 1
        await wait()
        self = KBEngine.entities.get(key)
        self.hp = 2
    """,
    "the same key again": f"""
        other = KBEngine.entities[flag]
        await wait()
        if flag in KBEngine.entities:
            other.hp = 1
        await wait()
        if other is not None:
            other.hp = 2  {STALE}
    """,
    "the test is the wrong way round": f"""
        await wait()
        if self.isDestroyed:
            self.hp = 1  {STALE}
    """,
    "another entity": f"""
        other = KBEngine.entities.get(flag)
        await wait()
        if self.isDestroyed:
            return
        other.hp = self.hp  {STALE}
        other = KBEngine.entities[flag]
        other.hp = 1
    """,
    "aliases": f"""
        me = self
        await wait()
        if me.isDestroyed:
            return
        self.hp = 1
        await wait()
        copy = self
        copy.hp = 2  {STALE}
    """,
    "a snapshot of entities": f"""
        for key, each in list(KBEngine.entities.items()):
            each.hp = key  {STALE}
            await wait()
        for each in KBEngine.entities.values():
            each.hp = 1
        near = [each for each in KBEngine.entities.values() if each.hp]
        await wait()
        near.reverse()
        for one in near:
            if not one.isDestroyed:
                one.hp = 1
        for one in near:
            one.hp = 1  {STALE}
    """,
    "the project's own tests": f"""
        await wait()
        self.healIfAlive()
        if not self.isAlive():
            return
        self.hp = 1
        await wait()
        require(self)
        self.hp = 2
        await waitAndRequire(self)
        self.hp = 3
        await wait()
        heal(self)  {STALE}
    """,
    "closure": f"""
        async def later():
            await wait()
            self.hp = 1  {STALE}
        await wait()
        return later, lambda: self.hp
    """,
    "ticket": f"""
        ticket = latest_request.begin(self, "hp")
        hp = await wait()
        if ticket.valid:
            self.hp = hp
        if not ticket:
            return
        self.hp = hp
        await wait()
        self.hp = hp  {STALE}
    """,
    "helpers that give entities": f"""
        async for each in entity_walk.Walk():
            each.gold = 1
            await wait()
            each.gold = 2  {STALE}
        loaded, wasActive = await awaitables.createEntityFromDBID("Avatar", 1)
        await awaitables.writeToDB(loaded)
        loaded.gold = 1  {STALE}
    """,
}

SCRIPT = """\
import asyncio, KBEngine, awaitables, entity_walk, latest_request
async def wait(*data): ...
def heal(who): who.hp = 9
def require(who):
    if who.isDestroyed:
        raise LookupError
async def waitAndRequire(who):
    await wait()
    require(who)
class Avatar(KBEngine.Entity):
    def isAlive(self):
        if self.isDestroyed:
            return False
        return self.hp > 0
    def healIfAlive(self):
        if not self.isDestroyed:
            heal(self)
    async def act(self, flag):
"""


@pytest.mark.parametrize("case", METHODS)
def test_flow(verify, case):
    verify({"scripts/base/Avatar.py": SCRIPT + textwrap.indent(textwrap.dedent(METHODS[case]), " " * 8)})


def test_what_counts_as_an_entity(verify):
    messages = verify(
        {
            "scripts/cell/interfaces/Combat.py": f"""
                class Combat:
                    async def onEnterTrap(self, intruder, xz, y, trap, argument):
                        await wait()
                        intruder.hp = 1  {STALE}
                        argument.hp = 1
                        self.hp = 1  {STALE}
            """,
            "scripts/cell/Avatar.py": f"""
                import KBEngine, rewards
                from interfaces.Combat import Combat
                class Avatar(KBEngine.Entity, Combat):
                    async def onDestroy(self):
                        await wait()
                        print(self.hp)
                    async def win(self):
                        await rewards.give(1, to=self)
                class Pet(KBEngine.EntityComponent):
                    async def feed(self):
                        await wait()
                        if self.owner.isDestroyed:
                            return
                        self.food = 1
                        await wait()
                        self.owner.hp = 1  {STALE}
                class Plain:
                    async def run(self):
                        await wait()
                        self.hp = 1
            """,
            "scripts/common/rewards.py": f"""
                async def give(prize, to):
                    await wait()
                    to.gold += prize.gold  {STALE}
                async def uncalled(entity, avatar, player, thing):
                    await wait()
                    entity.gold = 1  {STALE}
                    avatar.hp = 1  {STALE}
                    player.lower()
                    thing.writeToDB()  {STALE}
            """,
        }
    )
    assert messages[0].startswith("self may have been destroyed during the await at line 15")


def test_a_task_that_ends_with_its_entity_needs_no_test(verify):
    verify(
        {
            "scripts/base/Avatar.py": f"""
                import KBEngine
                from background_tasks import spawn
                class Avatar(KBEngine.Entity):
                    def start(self):
                        spawn(self.tied(), entity=self)
                        spawn(self.loose(), entity=self)
                        spawn(self.loose())
                    async def tied(self):
                        await self.inner()
                        self.hp = 1
                    async def inner(self):
                        await wait()
                        self.hp = 1
                    async def loose(self):
                        await wait()
                        self.hp = 1  {STALE}
            """
        }
    )


def test_deep_loops_and_long_chains_settle(verify):
    loops = "".join(f"{' ' * n}while not entity.isDestroyed:\n" for n in range(1, 19))
    chain = "".join(f" elif flag == {n}: await wait()\n" for n in range(200))
    code = f"async def act(entity, flag):\n{loops}{' ' * 19}await wait(entity.hp)\n"
    code += f"async def pick(entity, flag):\n if flag: pass\n{chain} entity.hp  {STALE}"
    verify({"scripts/base/deep.py": code})
