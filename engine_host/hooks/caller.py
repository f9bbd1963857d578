"""Calling hooks that may be `async def`, in pluggy's order, with each plugin kept from harming the rest."""

from __future__ import annotations

import asyncio
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import pluggy

from engine_host.dispatch.tasks import describe_task, pass_on_interrupt
from engine_host.hooks.plugins import Plugin, Plugins, boot_failure
from engine_host.runtime.component import Component

QUEUE_LIMIT = 2048
#: Closing a recording may take 8 s.
_LONG_TIMEOUTS = {"host_stopping": 10.0}
_BOOT_HOOKS = ("plugin_start", "component_start")
_STOP_HOOKS = ("host_stopping", "plugin_stop")

Arguments = Mapping[str, Any]


class Hooks:
    def __init__(self, plugins: Plugins) -> None:
        self._plugins = plugins
        self.service: Component | None = None
        #: Notices that wait, for each plugin that has any. Those of wrapped hooks wait under None.
        self._queues: dict[Plugin | None, deque[Callable[[], Awaitable[Any]]]] = {}

    @property
    def idle(self) -> bool:
        return not self._queues

    def implemented(self, name: str) -> bool:
        return bool(self._impls(name))

    def _impls(self, name: str) -> list[pluggy.HookImpl]:
        """In calling order: wrappers first, and otherwise the plugin loaded last."""
        hook: pluggy.HookCaller | None = getattr(self._plugins.manager.hook, name, None)
        if hook is None:
            raise LookupError(f"no enabled plugin declares the hook {name}")
        return hook.get_hookimpls()[::-1]

    async def call(self, name: str, /, **arguments: Any) -> Any:
        """The list of results that are not None, or the first of them for a `firstresult` hook."""
        return await self._call(name, self._impls(name), arguments)

    async def call_plugin(self, plugin: Plugin, name: str, /, **arguments: Any) -> Any:
        plugin.stopped |= name == "plugin_stop"
        impls = [impl for impl in self._impls(name) if impl.plugin_name == plugin.name]
        return await self._call(name, impls, arguments)

    def notify(self, name: str, /, **arguments: Any) -> int:
        """Call a hook without waiting. Returns how many plugins missed it because their queue was full."""
        return self.offer(name, arguments, QUEUE_LIMIT)

    def offer(self, name: str, arguments: Arguments, limit: int) -> int:
        impls = self._impls(name)
        if any(impl.wrapper or impl.hookwrapper for impl in impls):
            return self._enqueue(None, name, impls, arguments, limit)
        by_name = self._plugins.by_name
        return sum(self._enqueue(by_name[impl.plugin_name], name, [impl], arguments, limit) for impl in impls)

    def _enqueue(
        self, key: Plugin | None, name: str, impls: list[pluggy.HookImpl], arguments: Arguments, limit: int
    ) -> int:
        assert self.service is not None, "a hook has implementations only where there are plugins"
        if not self.service.accepts_tasks:
            return 0
        queue = self._queues[key] if key in self._queues else deque()
        if len(queue) < limit and not (key and key.suspended):
            queue.append(lambda: self._call(name, self._still_running(impls), arguments))
            if key not in self._queues:
                self._queues[key] = queue
                self.service.spawn(self._drain(key), f"hooks of {key.name if key else 'plugins'}")
            return 0
        for plugin in (self._plugins.by_name[impl.plugin_name] for impl in impls):
            plugin.dropped += 1
            if plugin.dropped == 1 and not plugin.suspended:
                self.service.log.warning(
                    f"plugin {plugin.name} is too far behind, and misses calls of {name}"
                )
        return len(impls)

    def _still_running(self, impls: list[pluggy.HookImpl]) -> list[pluggy.HookImpl]:
        return [impl for impl in impls if not self._plugins.by_name[impl.plugin_name].stopped]

    async def _drain(self, key: Plugin | None) -> None:
        queue = self._queues[key]
        try:
            while queue:
                await queue.popleft()()
                if queue:
                    await asyncio.sleep(0)  # Lets the tick in.
        finally:
            del self._queues[key]

    async def _call(self, name: str, impls: Sequence[pluggy.HookImpl], arguments: Arguments) -> Any:
        if impls and (impls[0].wrapper or impls[0].hookwrapper):
            return await self._wrap(name, impls[0], impls[1:], arguments)
        spec = getattr(self._plugins.manager.hook, name).spec
        first_only = bool(spec and spec.opts.get("firstresult"))
        results = []
        for impl in impls:
            result = await self._call_one(name, impl, arguments)
            if result is not None:
                if first_only:
                    return result
                results.append(result)
        return None if first_only else results

    async def _wrap(
        self, name: str, impl: pluggy.HookImpl, inner: Sequence[pluggy.HookImpl], arguments: Arguments
    ) -> Any:
        if self._plugins.by_name[impl.plugin_name].suspended and name not in _STOP_HOOKS:
            return await self._call(name, inner, arguments)
        try:
            wrapper: Any = _start(impl, arguments)
            next(wrapper)
        except BaseException as error:
            self._failed(name, impl, error)
            return await self._call(name, inner, arguments)
        outcome = pluggy.Result(await self._call(name, inner, arguments), None)
        try:
            wrapper.send(outcome if impl.hookwrapper else outcome.get_result())
            raise RuntimeError("a hook wrapper yields only once")
        except StopIteration as stop:
            if impl.wrapper:
                return stop.value
        except BaseException as error:
            self._failed(name, impl, error)
        return outcome.get_result()

    async def _call_one(self, name: str, impl: pluggy.HookImpl, arguments: Arguments) -> Any:
        plugin = self._plugins.by_name[impl.plugin_name]
        if plugin.suspended and name not in _STOP_HOOKS:
            return None
        try:
            result = _start(impl, arguments)
        except BaseException as error:
            return self._failed(name, impl, error)
        if not inspect.iscoroutine(result):
            return result
        # A task of its own, so that a hook which ignores cancellation holds nobody up.
        task = asyncio.get_running_loop().create_task(result, name=f"{name} of plugin {plugin.name}")
        timeout = max(plugin.timeout, _LONG_TIMEOUTS.get(name, 0))
        try:
            await asyncio.wait([task], timeout=timeout)
        finally:
            hung = task.cancel()
        if hung:
            plugin.timeouts += 1
            text = f"{name} hung: it was cancelled after {timeout:g} s (hookTimeout)\n{describe_task(task)}"
            return self._failed(name, impl, TimeoutError(text))
        if task.cancelled() and name not in _BOOT_HOOKS:  # A start that was cancelled has not started.
            return None
        try:
            return task.result()
        except BaseException as error:
            return self._failed(name, impl, error)

    def _failed(self, name: str, impl: pluggy.HookImpl, error: BaseException) -> Any:
        pass_on_interrupt(error)
        plugin = self._plugins.by_name[impl.plugin_name]
        if name in _BOOT_HOOKS:
            raise boot_failure(plugin.settings, f"start, in {name}", error) from error
        plugin.errors += 1
        # A hook that fails on every tick or sample would bury the log.
        if self.service is not None and (plugin.errors <= 8 or plugin.errors & (plugin.errors - 1) == 0):
            repeats = f" ({plugin.errors} failures so far)" if plugin.errors > 1 else ""
            self.service.log.exception(f"plugin {plugin.name} failed in {name}{repeats}", error)


def _start(impl: pluggy.HookImpl, arguments: Arguments) -> object:
    return impl.function(*[arguments[each] for each in impl.argnames])
