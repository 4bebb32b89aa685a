"""A hunt's workers, here or on other machines, behind execnet as pytest-xdist's are."""

import math
import pickle
import signal
import tempfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any

import execnet

from onnx_conformance.errors import UsageError
from onnx_conformance.hunting.explorer import Explorer
from onnx_conformance.hunting.plan import (
    Hunt,
    Message,
    OptimizerFacts,
    Outcome,
    Task,
    TaskReport,
)
from onnx_conformance.hunting.scheduler import Scheduler
from onnx_conformance.optimizers import open_optimizer

_START = f"from {__name__} import serve; serve(channel)"
_SECONDS_TO_LEAVE = 2
_MOST_DEATHS_IN_A_ROW = 5


def serve(channel: execnet.Channel) -> None:
    """Runs in a worker. A signal may reach it too, and is the controller's to act on."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    plan: Hunt = pickle.loads(channel.receive())
    with suppress(KeyboardInterrupt):
        try:
            with open_optimizer(
                plan.optimizer, plan.optimizer_python, plan.optimizer_timeout, runtime=plan.runtime
            ) as optimizer:
                explorer = Explorer(plan, optimizer)
                channel.send(pickle.dumps(OptimizerFacts.of(optimizer)))
                for request in channel:
                    for message in explorer.run(*pickle.loads(request)):
                        channel.send(pickle.dumps(message))
        except UsageError as error:
            channel.send(pickle.dumps(error))


class _Worker:
    def __init__(self, gateway: execnet.Gateway, spec: str, plan: Hunt, inbox: "_Inbox") -> None:
        self.spec = spec
        self.is_ready = False
        self.task: Task | None = None
        self.channel = gateway.remote_exec(_START)
        self.channel.send(pickle.dumps(plan))
        self.channel.setcallback(lambda data: inbox.put((self, data)), endmarker=None)

    def start(self, task: Task, seconds: float) -> None:
        self.task = task
        with suppress(OSError):  # The end of its channel will tell.
            self.channel.send(pickle.dumps((task, seconds)))


_Inbox = SimpleQueue[tuple[_Worker, Any]]


def hunt(plan: Hunt, specs: Sequence[str]) -> Generator[Message, None, None]:
    """What the workers send, until the plan is done. Closing it ends them."""
    inbox: _Inbox = SimpleQueue()
    with ExitStack() as stack:
        # A worker that is killed cannot remove its temporary files, so they go in a folder of ours.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        group = execnet.Group(execmodel="main_thread_only")
        stack.callback(group.terminate, _SECONDS_TO_LEAVE)

        def start_worker(spec: str) -> _Worker:
            return _Worker(_gateway(group, spec, scratch), spec, plan, inbox)

        workers = list(map(start_worker, specs))
        scheduler, deadline, deaths = None, 0.0, 0
        while any(it.task or not it.is_ready for it in workers):
            worker, data = inbox.get()
            if data is None:
                deaths += 1
                message: Any = _report_after_death(worker, deaths)
                workers[workers.index(worker)] = start_worker(worker.spec)
            elif isinstance(message := pickle.loads(data), UsageError):
                raise message
            if scheduler is None:  # The first message tells of the optimizer.
                scheduler = Scheduler(plan, message)
                deadline = monotonic() + (plan.seconds or math.inf)
            if isinstance(message, OptimizerFacts):
                worker.is_ready = True
            elif isinstance(message, TaskReport):
                worker.task, deaths = None, deaths if data is None else 0
                scheduler.take(message)
            for idle in (it for it in workers if it.is_ready and it.task is None):
                seconds = deadline - monotonic()
                if seconds > 0 and (task := scheduler.next_task()):
                    idle.start(task, seconds)
            yield message


def _gateway(group: execnet.Group, text: str, scratch: str) -> execnet.Gateway:
    try:
        spec = execnet.XSpec(text)
        if spec.popen:
            spec.env |= {"TMPDIR": scratch, "OPENBLAS_NUM_THREADS": "1"}
        return group.makegateway(spec)
    except (ValueError, AttributeError, OSError, EOFError, execnet.HostNotFound) as error:
        raise UsageError(f"cannot start the worker {text!r}: {error}") from None


def _report_after_death(worker: _Worker, deaths: int) -> TaskReport:
    """onnx's own checker can kill a process. That costs one task; an exception ends the hunt."""
    try:
        worker.channel.waitclose()
    except execnet.RemoteError as error:
        raise UsageError(f"a worker of the hunt failed; its findings are kept:\n{error}") from None
    except EOFError:
        pass
    if worker.task is None or deaths == _MOST_DEATHS_IN_A_ROW:
        raise UsageError("the hunt ended early, since its workers die; its findings are kept")
    lost = [
        Outcome(it, left_out="it was in a task that ended a worker") for it in worker.task.recipes
    ]
    return TaskReport(worker.task, lost)
