"""Starting and ending, forks, and the kernels that processes share on disk."""

import os
import subprocess
import sys
import textwrap

import machine
import pytest

import oneflow as flow

ADD = "print((flow.arange(2.0).cuda() + 1).tolist())"


def start(program, **variables):
    return subprocess.Popen(
        [sys.executable, "-c", "import oneflow as flow\n" + textwrap.dedent(program)],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert (process.returncode, errors) == (0, "")
    return output


def test_settings_and_figures_load_nothing():
    program = """
        flow.backends.cudnn.benchmark = flow.backends.cuda.matmul.allow_tf32 = True
        flow.cuda.synchronize(), flow.cuda.empty_cache()
        print(flow.cuda.memory_allocated(), flow.cuda.is_initialized(), "cuda.so" in open("/proc/self/maps").read())
        print(flow.cuda.is_available(), flow.cuda.is_initialized(), flow.cuda.init(), flow.cuda.is_initialized())
    """
    assert finish(start(program)) == "0 False False\nTrue False None True\n"


def test_hidden_gpus_are_explained():
    program = """
        print(flow.cuda.is_available(), flow.cuda.device_count(), flow.ones(1).pin_memory().is_pinned())
        try:
            flow.ones(1).cuda()
        except RuntimeError as error:
            print(error)
    """
    output = finish(start(program, CUDA_VISIBLE_DEVICES=""))
    assert output.startswith("False 0 False\n") and "CUDA_VISIBLE_DEVICES is ''" in output


def test_a_broken_library_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("no library")
    output = finish(start("print(flow.cuda._diagnosis())", ONEFLOW_CUDA_LIBRARY_PATH=tmp_path))
    assert "the NVIDIA driver, which does not load" in output and str(tmp_path) in output


def test_a_forked_child_is_refused_and_frees_nothing():
    program = """
        import os, warnings
        warnings.simplefilter("ignore")
        x, pinned = flow.arange(2.0).cuda(), flow.ones(2).pin_memory()
        event = flow.cuda.current_stream().record_event(flow.cuda.Event(enable_timing=True))
        if os.fork() == 0:
            for use in (x.tolist, flow.ones(2).cuda, flow.cuda.synchronize, event.query):
                try:
                    use()
                except RuntimeError as error:
                    print("forked" in str(error) and "spawn" in str(error), end=" ", flush=True)
            del x, pinned, event
            raise SystemExit
        print(os.wait()[1], x.tolist())
    """
    assert finish(start(program)) == "True True True True 0 [0.0, 1.0]\n"


def test_a_program_may_end_with_work_queued():
    program = """
        x = flow.ones(2).pin_memory().cuda()
        with flow.cuda.Stream() as stream:
            cycle = [x + 1, stream.record_event()]
            cycle.append(cycle)
    """
    assert finish(start(program)) == ""


def test_processes_share_kernels_and_get_over_damaged_ones(tmp_path):
    def files():
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    def run():
        return finish(start(ADD, ONEFLOW_CUDA_CACHE=tmp_path))

    for process in [start(ADD, ONEFLOW_CUDA_CACHE=tmp_path) for _ in range(2)]:
        assert finish(process) == "[1.0, 2.0]\n"
    written = files()
    assert written and not any(path.name.startswith("draft") for path in written)
    assert run() == "[1.0, 2.0]\n" and files() == written
    for path in written:
        os.truncate(path, 100)
    assert run() == "[1.0, 2.0]\n" and all(path.stat().st_size > 100 for path in written)


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert finish(start(ADD, ONEFLOW_CUDA_CACHE=tmp_path / "file/folder")) == "[1.0, 2.0]\n"


@pytest.mark.standin
def test_the_real_nvrtc_is_found_and_compiles_for_the_device(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(machine.STANDIN / "libcuda.so.1")
    process = start(ADD, ONEFLOW_CUDA_LIBRARY_PATH=tmp_path, ONEFLOW_CUDA_CACHE=tmp_path / "cache")
    assert "cuModuleLoadData failed" in process.communicate(timeout=300)[1]  # The stand-in runs no GPU's code.
    (entry,) = (tmp_path / "cache").iterdir()
    cubin = entry.read_bytes()[32:]
    assert cubin.startswith(b"\x7fELF") and b"sm_90" in cubin


def test_the_examples_in_the_manual():
    command = [sys.executable, machine.ROOT / "tests/python/doc_examples.py", machine.ROOT / "docs/cuda.md"]
    assert "skipped" not in subprocess.check_output(command, text=True, timeout=300)


def test_switches_for_debugging():
    program = """
        x = flow.arange(3.0).cuda()
        try:
            x.gather(0, flow.tensor([7]).cuda())
        except RuntimeError as error:
            print("index 7" in str(error))
        print(flow.cuda.memory_reserved())
    """
    assert finish(start(program, CUDA_LAUNCH_BLOCKING=1, ONEFLOW_CUDA_NO_CACHING=1)) == "True\n12\n"


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_pins_its_batches_after_cuda_has_started(workers):
    on_gpu = flow.arange(2).cuda()
    samples = [{"x": flow.full([2], number), "pair": (number, "name")} for number in range(4)]
    batches = list(flow.utils.data.DataLoader(samples, 2, num_workers=workers, pin_memory=True))
    assert all(batch["x"].is_pinned() and batch["pair"][0].is_pinned() for batch in batches)
    assert batches[1]["x"].cuda().tolist() == [[2, 2], [3, 3]] and list(batches[1]["pair"][1]) == ["name"] * 2
    assert on_gpu.tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_that_uses_the_gpu_says_what_to_do():
    with pytest.raises(RuntimeError, match="'spawn'"):
        list(flow.utils.data.DataLoader([flow.arange(2).cuda()] * 2, 2, num_workers=1))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_keeps_to_the_cpu_whatever_the_default_device():
    with flow.device("cuda"):
        (batch,) = flow.utils.data.DataLoader([1, 2], 2, num_workers=1)
    assert batch.is_cpu and batch.tolist() == [1, 2]


def test_a_spawned_worker_may_use_the_gpu():
    samples = [flow.arange(2).cuda()]
    (sample,) = flow.utils.data.DataLoader(samples, None, num_workers=1, multiprocessing_context="spawn")
    assert sample.is_cuda and sample.tolist() == [0, 1]
