"""The ways in which a world of processes forms, and MPI between them."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from processes import PATIENCE, finish, free_port, is_running, run, source, started, started_rank, succeed

LAUNCH = [sys.executable, "-m", "oneflow.distributed.launch"]
REPORT = """
    env = flow.env
    place = rank, env.get_local_rank(), env.get_world_size(), env.get_node_size(), total(flow.ones(1))
    sys.stdout.write(f"{place} {sys.argv[1:]}\\n")
"""
TRAIN = """
    flow.manual_seed(rank)
    model = flow.nn.parallel.DistributedDataParallel(flow.nn.Linear(300, 300))
    optimizer = flow.optim.SGD(model.parameters(), lr=20)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        x = flow.randn(64, 300)
        loss = (model(x) - x).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 10, losses
    sys.stdout.write(f"{flow.env.get_node_size()} {model.weight.sum().item()}\\n")
"""


@pytest.fixture
def script(tmp_path):
    def write(program):
        (path := tmp_path / "program.py").write_text(source(program))
        return path

    return write


def reports(outcome):
    assert outcome.status == 0, outcome.err
    return sorted(outcome.out.splitlines())


def assert_all_end(pids):
    deadline = time.monotonic() + PATIENCE
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_every_kind_of_transfer_between_processes():
    program = """
        signal.signal(signal.SIGUSR1, lambda *_: print("signal"))
        for size in (0, 3, 5000, 1_500_001):
            ramp = flow.arange(size) % 1000
            dist.all_reduce(summed := ramp * (rank + 1))
            dist.broadcast(copied := ramp * rank, 1)
            dist.all_gather_into_tensor(gathered := ramp.new_empty(3, size), ramp + rank)
            sending = dist.isend(ramp + rank, (rank + 1) % 3, tag=size)
            assert dist.recv(passed := flow.empty_like(ramp), tag=size) == (rank + 2) % 3 and sending.wait()
            assert summed.equal(6 * ramp) and copied.equal(ramp) and passed.equal(ramp + (rank + 2) % 3)
            assert gathered.equal(ramp + flow.arange(3)[:, None])
        signal.raise_signal(signal.SIGUSR1)
        data = flow.utils.data
        loader = data.DataLoader(range(6), 2, sampler=data.DistributedSampler(range(6)), num_workers=1)
        print(total(next(iter(loader))), os.popen("echo $PMI_FD$FI_PROVIDER").read())
    """
    assert succeed(3, program) == ["signal\n15"] * 3


def test_asking_for_the_rank_starts_nothing():
    program = "print(rank, flow.env.get_world_size(), 'libmpi' in open('/proc/self/maps').read())"
    with started_rank(program, 1, 2, free_port()) as process:
        assert finish(process).out == "1 2 False\n"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"WORLD_SIZE": "two"}, "WORLD_SIZE must be an integer"),
        ({"WORLD_SIZE": 2, "RANK": 2}, "RANK must be an integer from 0 to 1"),
        ({"WORLD_SIZE": 2, "RANK": 0}, "MASTER_ADDR and MASTER_PORT"),
    ],
)
def test_a_bad_environment(variables, words):
    assert words in run([sys.executable, "-c", source("dist.barrier()")], **variables).err


def test_the_launcher(script):
    outcome = run([*LAUNCH, "--nproc_per_node", 2, script(REPORT), "--nnodes", "-m"])
    assert reports(outcome) == [f"({r}, {r}, 2, 1, 2.0) ['--nnodes', '-m']" for r in range(2)]


def test_the_launcher_runs_other_programs_and_shares_out_the_cores():
    outcome = run(
        [*LAUNCH, "--nproc-per-node=2", "--no_python", "sh", "-c", "echo $RANK $OMP_NUM_THREADS"], OMP_NUM_THREADS=""
    )
    assert reports(outcome) == [f"{rank} {max(1, len(os.sched_getaffinity(0)) // 2)}" for rank in range(2)]


def test_the_launcher_ends_the_job_and_shows_the_first_failure(script, tmp_path):
    script("""
        import subprocess
        print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
        dist.barrier()
        if rank == 1:
            raise KeyError("bad batch")
        dist.barrier() if rank == 0 else time.sleep(600)
    """)
    options = ["--nproc_per_node", 3, "--redirect_stdout_and_stderr", "--logdir", tmp_path / "log", "-m", "program"]
    outcome = run([*LAUNCH, *options], PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    assert outcome.status == 1
    assert "KeyError: 'bad batch'" in outcome.err and "rank 1 was the first to fail" in outcome.err
    pids = [pid for log in tmp_path.glob("log/local_rank_*/stdout") for pid in log.read_text().split()]
    assert len(pids) == 6
    assert_all_end(pids)


def test_the_launcher_tells_of_a_rank_that_left_before_the_world_formed(script):
    outcome = run([*LAUNCH, "--nproc_per_node", 2, script("rank == 0 or dist.barrier()")])
    assert outcome.status == 1 and "rank 0 has exited without joining" in outcome.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_ranks_end_with_the_launcher(number):
    with started([*LAUNCH, "--nproc_per_node", 2, "--no_python", "sh", "-c", "echo $$; exec sleep 600"]) as launcher:
        pids = [int(launcher.stdout.readline()) for _ in range(2)]
        launcher.send_signal(number)
        assert finish(launcher).status != 0
    assert_all_end(pids)


def test_torchrun(script):
    port = free_port() - 1  # of the two that are needed, ours is the second
    options = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    outcome = run([sys.executable, "-m", "torch.distributed.run", *options, script(REPORT)])
    assert reports(outcome) == [f"({r}, {r}, 2, 1, 2.0) []" for r in range(2)]


@pytest.mark.slow
def test_mpiexec(script):
    mpiexec = [Path(sys.executable).with_name("mpiexec.gforker"), "-n", 2, sys.executable]
    outcome = run([*mpiexec, script(REPORT)], UCX_NET_DEVICES="lo")
    assert reports(outcome) == [f"({r}, {r}, 2, 1, 2.0) []" for r in range(2)]
    outcome = run([*mpiexec, script("dist.barrier(); rank == 1 or dist.barrier()")], UCX_NET_DEVICES="lo")
    assert "barrier() failed: rank 1 has exited" in outcome.err


def test_spawn(script, tmp_path):
    program = """
        def work(index, method):
            if method:
                dist.init_process_group("gloo", method, rank=1 - index, world_size=2)
            sys.stdout.write(f"{index} {dist.get_rank()} {total(flow.ones(1))}\\n")
            sys.stdout.flush()

        def fail(index, how):
            dist.barrier()
            if index == 1:
                eval(how)
            dist.barrier()

        if __name__ == "__main__":
            mp = flow.multiprocessing
            mp.spawn(work, [None], nprocs=2)
            for method in sys.argv[1:]:
                mp.start_processes(work, [method], nprocs=2, start_method="fork")
            for how in ("1 / 0", "sys.exit(3)"):
                try:
                    mp.start_processes(fail, [how], nprocs=2, start_method="fork")
                except mp.ProcessException as error:
                    print(type(error).__name__, error.error_index, str(error).splitlines()[-1], flush=True)
    """
    outcome = run([sys.executable, script(program), f"tcp://127.0.0.1:{free_port()}", f"file://{tmp_path}/address"])
    assert reports(outcome) == [
        *("0 0 2.0", "0 1 2.0", "0 1 2.0", "1 0 2.0", "1 0 2.0", "1 1 2.0"),
        "ProcessExitedException 1 process 1 exited with status 3",
        "ProcessRaisedException 1 ZeroDivisionError: division by zero",
    ]


def require_privilege(*command):
    if shutil.which(command[0]) is None:
        pytest.skip(f"`{command[0]}` is not installed")
    if (attempt := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
        pytest.skip(f"no privilege to make namespaces: {attempt.stderr.strip()}")


def test_a_small_dev_shm_falls_back_on_tcp(script):
    confined = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=256k tmpfs /dev/shm && exec "$@"', "-"]
    require_privilege(*confined, "true")
    first, second = reports(run([*confined, *LAUNCH, "--nproc_per_node", 2, script(TRAIN)]))
    assert first == second


@pytest.fixture
def two_hosts():
    """For each of two network namespaces that are joined by a cable, the prefix that runs a command in it."""
    names = [f"oneflow-test-{uuid.uuid4().hex[:8]}" for _ in range(2)]

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True)

    with contextlib.ExitStack() as stack:
        for name in names:
            require_privilege("ip", "netns", "add", name)
            stack.callback(ip, f"netns delete {name}")
        require_privilege("ip", *f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}".split())
        for host, name in enumerate(names):
            ip(f"-n {name} address add 10.0.0.{host + 1}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        yield [["ip", "netns", "exec", name] for name in names]


def test_training_across_two_hosts(script, two_hosts):
    options = ["--nnodes", 2, "--nproc_per_node", 2, "--master_addr", "10.0.0.1", script(TRAIN)]
    first, second = (started([*two_hosts[host], *LAUNCH, "--node_rank", host, *options]) for host in range(2))
    with first as here, second as there:
        lines = reports(finish(here)) + reports(finish(there))
    assert lines == [lines[0]] * 4 and lines[0].startswith("2 ")
    received = run([*two_hosts[1], "cat", "/sys/class/net/cable/statistics/rx_bytes"]).out
    assert int(received) > 20 * 4 * 300 * 300


def on_two_hosts(hosts, program):
    return (started_rank(program, rank, 2, 29500, hosts[rank], MASTER_ADDR="10.0.0.1") for rank in range(2))


ENDLESS = """
    dist.barrier()
    print("running")
    while True:
        dist.all_reduce(flow.zeros(1_000_000))
"""


def test_a_death_on_another_host(two_hosts):
    first, second = on_two_hosts(two_hosts, ENDLESS)
    with first as survivor, second as victim:
        victim.stdout.readline()
        victim.kill()
        outcome = finish(survivor)
    assert outcome.status == 1 and "rank 1 has died" in outcome.err


@pytest.mark.slow
def test_a_cut_cable(two_hosts):
    first, second = on_two_hosts(two_hosts, ENDLESS)
    with first as here, second as there:
        there.stdout.readline()
        subprocess.run([*two_hosts[1], "ip", "link", "set", "cable", "down"], check=True)
        assert "rank 1 has died" in finish(here).err
        assert "rank 0 has died" in finish(there).err
