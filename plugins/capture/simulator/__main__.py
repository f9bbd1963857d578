import asyncio
import tempfile

from ..protocol import Listening, Simulate
from ..stdio import HostPipes
from .phone import Phone
from .scenario import parse_scenario
from .server import listening


async def main() -> None:
    pipes = HostPipes()
    job = pipes.read_job()
    if not isinstance(job, Simulate):
        return
    phone = Phone(parse_scenario(job.scenario))
    with tempfile.TemporaryDirectory(prefix="engine-host-") as folder:
        async with listening(phone, folder) as address, asyncio.TaskGroup() as tasks:
            playing = tasks.create_task(phone.play())
            pipes.write([Listening(address, phone.udid, folder)])
            await pipes.closed.wait()
            playing.cancel()


if __name__ == "__main__":
    asyncio.run(main())
