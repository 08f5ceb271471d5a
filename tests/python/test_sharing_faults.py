"""Bad tokens, memory that cannot be shared, and processes that stall, fork or die."""

import os
import signal
import socket
import struct
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from peer import Peer, allocating_from, eventually, live_bytes

import headrace as hr

MIB = 1 << 20
VERSION, EXPORTER, SECRET, OFFER, UUID = 7, 11, 27, 43, 68  # Offsets in a token.
shares = pytest.mark.needs("sharing")


@pytest.fixture(scope="module")
def peer():
    with Peer() as started:
        yield started


@pytest.fixture
def token(host):
    with allocating_from(hr.mr.PoolMemoryResource()), hr.share(hr.full(100, 9, "i4")) as made:
        yield made


def with_byte_changed(token, offset):
    """With its checksum put right."""
    data = bytearray(bytes(token)[:-4])
    data[offset] ^= 0x40
    return hr.ShareToken.from_bytes(data + struct.pack("<I", zlib.crc32(data)))


def address_of(token):
    return b"\0headrace-" + bytes(token)[EXPORTER:SECRET].hex().encode()


def hold_request(token):
    data = bytes(token)
    return b"HRSP" + struct.pack("<IBQ", 1, 0, 0) + data[OFFER : OFFER + 8] + data[SECRET:OFFER]


@contextmanager
def client_of(token):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(address_of(token))
        client.settimeout(60)
        yield client


def test_every_damage_to_a_token_is_noticed(token):
    data = bytes(token)
    flipped = [data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :] for i in range(len(data))]
    for damaged in [*flipped, *(data[:size] for size in range(len(data))), data + b"\0"]:
        with pytest.raises(hr.ShareError, match="Cannot read the share token"):
            hr.ShareToken.from_bytes(damaged)


def test_a_newer_token_names_both_versions(token):
    with pytest.raises(hr.ShareError, match="version 65, but this Headrace reads version 1"):
        with_byte_changed(token, VERSION)


def test_a_wrong_secret_neither_opens_nor_closes(peer, token):
    wrong = with_byte_changed(token, SECRET + 15)
    for attempt in (wrong.open, lambda: peer("t.open()", t=wrong)):
        with pytest.raises(hr.ShareError, match="secret is wrong"):
            attempt()
    wrong.close()
    assert peer("t.open()[0].item()", t=token) == 9


def test_a_closed_offer_cannot_be_opened(peer, token):
    token.close()
    with pytest.raises(hr.ShareError, match="offer is closed"):
        peer("t.open()", t=token)
    assert repr(token).endswith("closed>")


def test_a_device_that_the_importer_lacks_is_named(peer, token):
    with pytest.raises(hr.ShareError, match=r"cannot see the device .* host:0"):
        peer("t.open()", t=with_byte_changed(token, UUID + 5))


def test_bad_arguments(token):
    for wrong in (np.ones(3), b"bytes", None, [hr.Buffer(1)]):
        with pytest.raises(TypeError, match=r"headrace\.asarray"):
            hr.share(wrong)
    with pytest.raises(TypeError, match="bytes"):
        hr.ShareToken.from_bytes("text")
    with pytest.raises(TypeError, match="from_bytes"):
        hr.ShareToken()
    for timeout in (0, -1, float("nan")):
        with pytest.raises(ValueError, match="timeout"):
            token.open(timeout=timeout)


@shares
@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_memory_of_one_process_names_the_fix(device, memory):
    with pytest.raises(hr.ShareError, match=f'{memory} memory.*memory="device"'):
        hr.share(hr.Buffer(100, memory=memory))


def test_the_driver_s_own_pool_names_the_fix(cuda):
    with allocating_from(hr.mr.NativeMemoryResource()):
        buffer = hr.Buffer(100)
    with pytest.raises(hr.ShareError, match="default pool"):
        hr.share(buffer)


def test_memory_from_elsewhere_names_the_fix(peer, token):
    with pytest.raises(hr.ShareError, match=r"array\.copy\(\)"):
        hr.share(hr.from_dlpack(np.ones(3)))
    with pytest.raises(hr.ShareError, match="pass that token on"):
        peer("hr.share(t.open())", t=token)


def test_a_device_that_cannot_share_says_so(any_device):
    if "sharing" in any_device.capabilities:
        assert hr.share(hr.Buffer(1)).nbytes == 1
        return
    with pytest.raises(hr.UnsupportedError, match="pickling"):
        hr.share(hr.Buffer(1))


def test_clients_that_stall_or_babble_hold_up_nobody(peer, token):
    with ExitStack() as stack:
        silent = [stack.enter_context(client_of(token)) for _ in range(40)]
        unread, cut_short, too_long = silent[-3:]
        for _ in range(100):
            unread.send(hold_request(token))
        cut_short.send(hold_request(token)[:-1])
        too_long.send(bytes(5000))
        assert peer("t.open()[0].item()", t=token) == 9
        assert b"cut short" in cut_short.recv(1000)
        assert cut_short.recv(1000) == too_long.recv(1000) == b""


def test_descriptors_go_only_to_a_client_that_has_shown_the_secret(token):
    fetch = b"HRSP" + struct.pack("<IBQQQQ", 1, 2, 0, 0, 1, 0)
    for secret_of, expected in ((token, 1), (with_byte_changed(token, SECRET), 0)):
        with client_of(token) as client:
            client.send(hold_request(secret_of))
            client.recv(1 << 16)
            client.send(fetch)
            descriptors = socket.recv_fds(client, 1000, 4)[1]
        for each in descriptors:
            os.close(each)
        assert len(descriptors) == expected


def test_another_user_is_refused(token, run_python):
    result = run_python(f"""
    import os, socket
    import headrace as hr
    hr.Device("host")
    try:
        os.setuid(os.getuid() + 60000)
    except OSError:
        raise SystemExit
    try:
        hr.ShareToken.from_bytes({bytes(token)}).open()
    except hr.ShareError as error:
        print(error)
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.connect({address_of(token)})
    try:
        client.send({hold_request(token)})
        print(len(client.recv(1000)))
    except ConnectionError:
        print(0)
    """)
    if not result.stdout:
        pytest.skip("only root can start a process as another user")
    refusal, answered_bytes = result.stdout.splitlines()
    assert "another user" in refusal
    assert answered_bytes == "0"


@shares
def test_a_killed_importer_leaks_nothing_though_it_has_forked(device):
    with allocating_from(hr.mr.PoolMemoryResource()), Peer() as importer:
        tokens = [hr.share(hr.zeros(size, "u1")) for size in (100, MIB, 5 * MIB)]
        importer("held = [t.open() for t in ts]", ts=tokens)
        child = importer("os.fork() or (__import__('time').sleep(100), os._exit(0))")
        try:
            del tokens
            assert live_bytes() == 6 * MIB + 100
            importer.process.kill()
            eventually(lambda: live_bytes() == 0)
        finally:
            os.kill(child, signal.SIGKILL)
        device.synchronize()
        device.trim()
        assert device.memory_stats().reserved_bytes == 0


def test_blocks_are_held_until_the_importer_s_process_has_ended(host, peer):
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):
        pytest.skip("this system cannot watch another process")
    hang_up = """
    import socket
    for number in map(int, os.listdir("/proc/self/fd")):
        try:
            with socket.socket(fileno=os.dup(number)) as each:
                if each.type == socket.SOCK_SEQPACKET:
                    each.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass
    """
    witness = hr.share(hr.Buffer(0))
    peer("t.open().nbytes", t=witness)
    with allocating_from(hr.mr.PoolMemoryResource()), Peer() as importer:
        token = hr.share(hr.Buffer(MIB))
        importer("held = t.open()", t=token)
        del token
        start = time.monotonic()
        importer(hang_up)
        peer("t.open().nbytes", t=witness)  # By now the exporter has seen the other hang up.
        assert live_bytes() == MIB or time.monotonic() - start > 10  # Its patience.
        importer.kill()
        eventually(lambda: live_bytes() == 0)


@shares
def test_a_stopped_and_then_killed_exporter(device):
    with Peer() as exporter:
        exporter(
            """
            import threading
            hr.Device(name).use()
            data, late = hr.asarray(np.arange(1 << 20)), hr.zeros(1, "f4")
            tokens, stream = [hr.share(data), hr.share(data[5:])], hr.Stream()
            late.fill(0, stream=stream)
            stream.synchronize()
            """,
            name=device.name,
        )
        first, second = exporter("tokens")
        array = first.open()

        os.kill(exporter.process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, exporter.process.pid, os.WSTOPPED)
        with pytest.raises(hr.ShareError, match="does not answer"):
            first.open(timeout=0.05)
        os.kill(exporter.process.pid, signal.SIGCONT)
        assert second.open()[0].item() == 5  # Not the answer that was owed for the first.

        exporter("stream.add_callback(threading.Event().wait); late.fill(1, stream=stream)")
        never_ready = exporter("(kept := hr.share(late))")
        with pytest.raises(hr.ShareError, match="has not finished"):
            never_ready.open(timeout=0.05)
        exporter.kill()
        for token in (never_ready, second):
            with pytest.raises(hr.ShareError, match="exporter is gone"):
                token.open()
    np.testing.assert_array_equal(array.to_numpy(), np.arange(1 << 20))
    del array
    with pytest.raises(hr.ShareError, match="exporter is gone"):
        first.open()


def test_ctrl_c_ends_an_opening_and_leaves_no_hold(peer, host, stall):
    with allocating_from(hr.mr.PoolMemoryResource()):
        stream, array = hr.Stream(), hr.zeros(10, "f4")
        stalled = stall(stream, 60)
        array.fill(1, stream=stream)
        token = hr.share(array)
        code = """
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            t.open()
        except KeyboardInterrupt:
            interrupted = True
        """
        peer(code, t=token)
        assert peer("interrupted")
        stalled.release()
        del token, array
        eventually(lambda: live_bytes() == 0)


@shares
def test_fork_and_exit_with_offers_open(device, run_python):
    with allocating_from(hr.mr.PoolMemoryResource()):
        theirs = hr.share(hr.full(1, 4, "i4"))
    result = run_python(
        f"""
    import os, sys, warnings
    import headrace as hr
    warnings.simplefilter("ignore", DeprecationWarning)
    buffer = hr.Buffer(10)
    token = hr.share(buffer)
    other = hr.ShareToken.from_bytes({bytes(theirs)})
    opened = other.open()
    if (child := os.fork()) == 0:
        for action in (token.open, other.open, lambda: hr.share(buffer)):
            try:
                action()
            except hr.Error as error:
                print("spawn" in str(error))
        token.close()
        sys.exit(0)
    print(os.waitpid(child, 0)[1], token.open().nbytes, other.open().item())
    """,
        HEADRACE_DEVICE=device,
        PYTHONDEVMODE=1,
    )
    assert (result.stdout, result.stderr) == ("True\n" * 3 + "0 10 4\n", "")


def test_the_host_shares_under_a_low_limit_on_open_files(host, run_python):
    result = run_python(
        """
    import os, resource
    import headrace as hr
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 256))
    hr.reinitialize(pool_allocator=False, devices="host")
    small = [hr.Buffer(100) for _ in range(5000)]
    large = [hr.Buffer(1 << 20) for _ in range(300)]
    print(hr.share(small[-1]).nbytes, hr.share(large[150]).nbytes)
    print(len([os.open(os.devnull, os.O_RDONLY) for _ in range(10)]))
    try:
        hr.share(large[-1])
    except hr.ShareError as error:
        print("ulimit -n" in str(error))
    """,
        HEADRACE_DEVICE="host",
    )
    assert result.stdout == f"100 {MIB}\n10\nTrue\n"


@shares
def test_many_offers_keep_few_descriptors(any_device, peer):
    with allocating_from(hr.mr.PoolMemoryResource()):
        array = hr.full(100, 9, "i4")
    hr.share(array).close()
    before = len(os.listdir("/proc/self/fd"))
    with ExitStack() as offers:
        tokens = [offers.enter_context(hr.share(array)) for _ in range(200)]
        assert len(os.listdir("/proc/self/fd")) <= before + 64
        for each in (tokens[0], tokens[-1]):
            assert peer("t.open().to_numpy()[0]", t=each) == 9
    eventually(lambda: len(os.listdir("/proc/self/fd")) <= before + 1)


def test_the_example_s_workers_agree_with_pyarrow():
    pytest.importorskip("pyarrow")
    example = Path(__file__).parents[2] / "examples" / "shared_table.py"
    result = subprocess.run(
        [sys.executable, example, "--rows", "5000"], capture_output=True, text=True, timeout=100
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("allocated 0 bytes") == 2
    assert result.stdout.endswith("The results match pyarrow.compute.\n")
