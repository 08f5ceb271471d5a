import json
import sys

import pytest

import headrace as hr
from headrace._cli import main

MiB = 1 << 20
HEADER = "Thread,Time,Action,Pointer,Size,Stream\n"
LOG = HEADER + (
    "7,09:15:02.118342,allocate,0x7f3a4c000000,4194304,0x0\n"
    "7,09:15:02.118400,allocate,0x7f3a4d000000,8388608,0x55aa10\n"
    "7,09:15:02.118990,free,0x7f3a4c000000,4194304,0x0\n"
    "7,09:15:02.120007,allocate failure,(nil),1099511627776,0x0\n"
    "7,09:15:02.120100,allocate,0x7f3a4c000000,1000,0x55aa10\n"
)
FIGURES = {
    "allocations": 3,
    "frees": 1,
    "logged_failures": 1,
    "streams": 2,
    "peak_live_bytes": 12 * MiB,
    "final_live_bytes": 8 * MiB + 1000,
    "live_bytes": [4 * MiB, 12 * MiB, 8 * MiB, 8 * MiB + 1000],
    "warnings": [],
}


@pytest.fixture
def command(tmp_path, capsys):
    def run(log, *options):
        path = tmp_path / "log $x^$.csv"
        path.write_bytes(log.encode() if isinstance(log, str) else log)
        try:
            status = main(["replay", str(path), *map(str, options)])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def replay(command):
    def run(log, *options):
        status, out, err = command(log, "--json", *options)
        assert status == 0, err
        return json.loads(out)

    return run


def by_name(result):
    return {each["name"]: each for each in result["resources"]}


def reordered(log):
    return "".join(",".join(["x", *line.split(",")[::-1]]) + "\n" for line in log.splitlines())


SAVED = {
    "clean": LOG,
    "byte-order mark": "\ufeff" + LOG,
    "utf-16": LOG.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "crlf": LOG.replace("\n", "\r\n"),
    "cr": LOG.replace("\n", "\r"),
    "semicolons": "sep=;\n" + LOG.replace(",", ";").replace("4194304", "4.194.304,00"),
    "upper case": LOG.upper(),
    "titles and blanks": "Run 7, größe\n\n" + LOG.replace("\n", "\n,,,,,\n\n"),
    "quotes": "".join('"' + row.replace(",", '", "') + '"\n' for row in LOG.splitlines()),
    "thousands": LOG.replace("8388608", '"8,388,608"').replace(",1000,", ",1000.0,"),
    "other columns": reordered(LOG),
    "joined": LOG.replace("7,09:15:02.118990", HEADER + "7,09:15:02.118990"),
    "no last line end": LOG.rstrip(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_gives_the_same_figures_however_it_was_saved(replay, form):
    result = replay(SAVED[form])
    assert {key: result[key] for key in FIGURES} == FIGURES
    assert by_name(result)["direct"]["peak_reserved_bytes"] == 12 * MiB


def test_a_log_that_is_cut_anywhere_in_a_line_is_replayed_up_to_there(replay):
    last = "7,09:15:03.000000,allocate,0x7f3a4e000000,4096,0x55aa10"
    for length in range(1, len(last)):
        if last[:length].endswith(",0"):  # As the stream, that is a whole number.
            continue
        result = replay(LOG + last[:length])
        assert result["allocations"] == 3
        assert result["warnings"] == ["Line 7 is cut off. The log is replayed up to there."]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "has no header line"),
        ("A title\nAction;Size\n", "line 2: the header has no pointer column"),
        (b"\x1f\x8b\x08", "compressed"),
        ("x" * 200_000, "line 1: it is longer than"),
        ("x" * 65_537 + "\n", "line 1: it is longer than"),
        (LOG.replace("8388608", "8.39E+06"), 'line 3: the Size is "8.39E+06"'),
        (LOG.replace("8388608", "-1"), 'line 3: the Size is "-1"'),
        (LOG.replace("8388608", "1.5"), 'line 3: the Size is "1.5"'),
        (LOG.replace("8388608", str(2**64 - 1)), "Line 3 allocates"),
        (LOG.replace(",free,", ",\x1b[0m,"), r'line 4: the Action is "\u001b[0m"'),
        (LOG.replace("0x7f3a4d000000", "here"), 'line 3: the Pointer is "here"'),
        (LOG.replace(",8388608,0x55aa10", ""), "line 3: the Size is missing"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_a_bad_log_is_refused_with_its_line_and_cause(command, log, message):
    status, out, err = command(log)
    assert (status, out) == (1, "")
    assert message in err


def test_rows_that_do_not_fit_are_reported(replay):
    result = replay(
        LOG + "7,0,free,0x1,8,0x0\n7,0,free,0x2,8,0x0\n7,0,allocate,0x7f3a4d000000,8,0\n"
    )
    assert result["final_live_bytes"] == 1008
    assert [each.split(":")[0] for each in result["warnings"]] == ["Line 7 and 1 more", "Line 9"]


def test_a_log_larger_than_the_machine_meets_its_cap(replay):
    rows = "".join(f"1,0,allocate,{n + 1:#x},{40 << 30},0x0\n" for n in range(3))
    pool = by_name(replay(HEADER + rows, "--maximum-pool-size", "80GiB"))["pool"]
    assert (pool["failures"], pool["first_failure_line"]) == (1, 4)
    assert pool["peak_reserved_bytes"] == 80 << 30


def test_a_growing_buffer_shows_what_slabs_cost(replay):
    rows = (
        f"1,0,allocate,{n:#x},{n * 8 * MiB},0\n1,0,free,{n:#x},{n * 8 * MiB},0\n"
        for n in range(1, 50)
    )
    found = by_name(replay(HEADER + "".join(rows)))
    peaks = [found[name]["peak_reserved_bytes"] for name in ("direct", "pool", "slab")]
    assert 49 * 8 * MiB == peaks[0] <= peaks[1] <= peaks[2]


def test_a_long_log_keeps_its_peak_in_few_points(replay):
    rows = [f"1,0,allocate,0x10,{n % 7 + 1},0\n1,0,free,0x10,{n % 7 + 1},0\n" for n in range(5000)]
    rows[3333] = "1,0,allocate,0x10,999,0\n1,0,free,0x10,999,0\n"
    result = replay((HEADER + "".join(rows)).replace("\n", "\r\n"))
    assert (result["step"], len(result["live_bytes"])) == (8, 1250)
    assert result["live_bytes"][6666 // 8] == result["peak_live_bytes"] == 999


def test_a_log_of_headraces_own_replays_on_its_device(any_device, tmp_path, replay):
    path, before = tmp_path / "own.csv", any_device.memory_resource
    any_device.memory_resource = hr.mr.LoggingResourceAdaptor(before, log_file_name=str(path))
    try:
        kept = [hr.Buffer(MiB), hr.Buffer(100, stream=hr.Stream())]
        kept.pop()
    finally:
        any_device.memory_resource = before
    result = replay(path.read_bytes(), "--device", any_device)
    assert (result["peak_live_bytes"], result["final_live_bytes"]) == (MiB + 100, MiB)
    assert list(by_name(result)) == ["pool", "slab", "direct", "native"]


def test_the_table_and_the_plot(command, tmp_path):
    pytest.importorskip("matplotlib")
    status, out, err = command(LOG, "--plot", tmp_path / "plot.svg")
    assert (status, err) == (0, "")
    assert "Live: 12.00 MiB at the peak" in out
    assert [line.split()[0] for line in out.splitlines()[-3:]] == ["pool", "slab", "direct"]
    drawing = (tmp_path / "plot.svg").read_text()
    assert all(text in drawing for text in ("reserved by pool", "Memory (MiB)", "log $x^$.csv"))
    assert command(HEADER, "--plot", tmp_path / "empty.png")[0] == 0
    assert all(command(LOG, "--plot", tmp_path / name)[0] == 2 for name in ("a.txt", "a.pgf"))


def test_ctrl_c_ends_the_wait_for_a_silent_pipe(run_python):
    script = """
        import os, signal
        from headrace._cli import main

        def interrupt(_, frame):
            if frame.f_code.co_name == "_replay" and "progress" in frame.f_locals:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        assert main(["replay", f"/dev/fd/{os.pipe()[0]}"]) == 130
    """
    run_python(script)


def test_a_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "headrace._cli._memory_plot", None)
    monkeypatch.delattr("headrace._cli._memory_plot", raising=False)
    status, _, err = command(LOG, "--plot", "plot.png")
    assert status == 1
    assert "headrace[plot]" in err


def test_a_row_with_more_fields_than_the_header_is_refused(command, replay):
    status, _, err = command(HEADER + "1,t,allocate,0x10,1,048,576,0x0\n")
    assert status == 1
    assert "line 2: it has more fields than the header's 6" in err
    assert replay(HEADER + '1,t,allocate,0x10,"1,048,576",0x0,,\n')["peak_live_bytes"] == MiB


def test_the_maximum_size_holds_for_direct_allocations_too(replay):
    (direct,) = replay(LOG, "--resource=direct", "--maximum-pool-size=10MiB")["resources"]
    assert (direct["failures"], direct["first_failure_line"]) == (1, 3)


def test_a_bad_size_is_a_mistake_on_the_command_line(command):
    status, _, err = command(LOG, "--maximum-pool-size=x")
    assert status == 2
    assert "--maximum-pool-size" in err
