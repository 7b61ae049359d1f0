"""The report's page, in a browser. page.sh runs this in a folder with train.csv, A.h5, B.h5."""
import csv
import functools
import itertools
import json
import math
import os
import re
import subprocess
import unittest
from pathlib import Path

from browser import BrowserTest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select

BLAME_COLOUR, FIT_COLOUR, FOURFOLD_COLOUR = "f0742a", "0072b2", "a8320f"
MARKUP = "<img src=x onerror=alert(1)>\"'&lt;é"


def run(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_job(*words):
    return json.loads(run(os.environ["MPIEXEC"], "-n", "2", os.environ["COVEY"], *words, "--json"))


def make_trace(path, *settings):
    run(os.environ["COVEY_BUILD"] + "/tests/support/make-trace", path, *settings)
    return path


@functools.lru_cache
def stacked_run():
    """The summary of a real job, whose trace is stacked.trace.h5. One member has a long name."""
    long_name = "gbt:trees=30,rate=0.1,patience=67,leaves=12,min_leaf=10,l2=10,columns=0.9,rows=0.8"
    return run_job("train", "train.csv", "--target", "y", "-o", "stacked.h5", "--folds", "2",
                   "--stack", "--member", long_name, "--member", "linear")


class PageTest(BrowserTest):
    def show(self, *traces):
        """Opens the page of some traces, and returns what --json says of them."""
        self.path = f"{self.id()}.html"
        report = run(os.environ["COVEY"], "report", *traces, "-o", self.path, "--json")
        self.page.open(self.path)
        return json.loads(report)

    def show_slow_node(self):
        return self.show(make_trace("slow.h5", "ranks=16", "slow=6,2,4,0"))

    def period(self):
        return self.page.one("#timeline output").text

    def place(self):
        return self.page.texts("nav [aria-current]")[0]

    def await_place(self, name):
        self.page.wait_until(lambda: self.place() == name)
        self.page.settle()

    def choose(self, which, value):
        Select(self.page.one(which)).select_by_value(value)

    def await_runs(self, *paths):
        self.page.wait_until(
            lambda: tuple(text.split(" · ")[0] for text in self.page.texts("header p")) == paths)
        self.page.settle()

    def edit_run(self, edit):
        """Changes the data in the page, to give it what no generated trace has."""
        before, data, after = re.split(r'(?<=class="run">)(.*)(?=</script>)',
                                       Path(self.path).read_text(encoding="utf-8"))
        data = json.loads(data)
        edit(data)
        Path(self.path).write_text(before + json.dumps(data) + after, encoding="utf-8")
        self.page.reload()

    def walk(self, chart):
        """The details of each spot in a chart's first row, by keyboard."""
        canvas, seen = self.page.one(f"{chart} canvas"), []
        canvas.send_keys(Keys.HOME)
        while (self.page.details(), self.page.box("#outline")["x"]) not in seen[-1:]:
            seen.append((self.page.details(), self.page.box("#outline")["x"]))
            canvas.send_keys(Keys.ARROW_RIGHT)
        return [details for details, _ in seen]

    def go_to(self, name):
        self.page.one("nav input").send_keys(name, Keys.ENTER)
        self.page.settle()

    def test_a_healthy_run_blames_nobody(self):
        report = self.show(make_trace("healthy.h5"))
        self.assertEqual(self.page.texts("#findings h2"), [report["runs"][0]["verdict"]])
        self.assertEqual(self.page.all(".finding"), [])
        self.assertEqual(self.page.stripes("#timeline canvas", FIT_COLOUR), 8)
        self.assertEqual(self.page.stripes("#timeline canvas", BLAME_COLOUR), 0)

    def test_findings_come_first_and_lead_to_their_place(self):
        report = self.show_slow_node()
        self.assertEqual(self.page.one("section").get_attribute("id"), "findings")
        self.assertEqual(self.page.texts(".finding p"), [one["text"] for one in report["findings"]])
        self.assertEqual(self.page.stripes("#timeline canvas", BLAME_COLOUR), 2)
        self.assertEqual(self.page.stripes("#heat canvas", FOURFOLD_COLOUR), 2)
        self.page.press("#findings", "Show")
        self.assertEqual(self.page.texts("nav button"), ["Whole job", "top", "s1", "n3"])

    def test_drilling_down_and_up(self):
        self.show_slow_node()
        for level, name, ranks in ("Switch", "s1", 4), ("Node", "n3", 2), ("Rank", None, 1):
            worst = self.page.table("#places")[0]
            self.assertIn(worst[level], [name] if name else ["rank 6", "rank 7"])
            self.assertAlmostEqual(float(worst["Compute, whole run"].rstrip("×")), 4, delta=0.5)
            self.page.press("#places", worst[level])
            self.assertEqual(self.page.stripes("#timeline canvas", FIT_COLOUR), ranks)
        self.page.press("nav", "Whole job")
        self.assertEqual(len(self.page.table("#places")), 4)

    def test_zooming_and_panning(self):
        self.show_slow_node()
        canvas, whole = self.page.one("#timeline canvas"), self.page.picture("#timeline canvas")
        self.page.press("#timeline", "Zoom in")
        self.assertEqual(self.period(), "15.0 s to 45.0 s")
        self.assertNotEqual(self.page.picture("#timeline canvas"), whole)
        canvas.send_keys(Keys.SHIFT, Keys.ARROW_RIGHT)
        self.assertEqual(self.period(), "21.0 s to 51.0 s")
        ActionChains(self.page.driver).drag_and_drop_by_offset(canvas, -400, 0).perform()
        self.assertEqual(self.period(), "30.0 s to 60.0 s")
        canvas.send_keys("+" * 40, "0")
        self.assertEqual(self.period(), "0.0 s to 60.0 s")
        self.assertEqual(self.page.texts("nav button"), ["Whole job"])

    def test_the_pointer_explains_and_opens_a_row(self):
        self.show(make_trace("one.h5", "ranks=1"))
        canvas = self.page.one("#timeline canvas")
        ActionChains(self.page.driver).move_to_element_with_offset(canvas, 0, -8).perform()
        self.assertRegex(self.page.one("#tooltip").text, r"rank 0 · n0\nfit, task \d+")
        ActionChains(self.page.driver).click().perform()
        self.await_place("rank 0")

    def test_unavailable_is_not_zero(self):
        self.show(make_trace("healthy.h5"))
        cells = self.page.texts("#counters > .table:last-of-type td")
        self.assertEqual(cells[:5], ["read", "n/a", "n/a", "n/a", "n/a"])
        # The generator's first family has an IPC of 4/3, and the others 5 and 9 times that.
        self.assertAlmostEqual(float(cells[6]), 5 * 4 / 3, delta=0.4)

    def test_a_large_job_keeps_every_outlier(self):
        slow = [17, 4001, 9999, 15000, 19998]
        self.show(make_trace("large.h5", "ranks=20000", "spans=30", "per-node=50", "per-switch=20",
                             "rounds=1", *(f"slow={rank},1,4,0" for rank in slow)))
        self.assertLess(os.path.getsize(self.path), 1e6)
        self.assertEqual(self.page.stripes("#timeline canvas", BLAME_COLOUR), len(slow))
        self.assertEqual(self.page.stripes("#heat canvas", FOURFOLD_COLOUR), len(slow))
        for rank, state in (4001, "outlying"), (4002, "normal"):
            self.go_to(str(rank))
            self.assertEqual(self.page.table("#places")[0]["State"], state)

    def test_a_straggler_is_not_lost_among_thousands_of_outliers(self):
        self.show(make_trace("half.h5", "ranks=8000", "spans=30", "per-node=50", "per-switch=20",
                             "rounds=1", "slow=0,3000,8,0", "slow=7000,1,4,0"))
        self.assertEqual(self.page.stripes("#heat canvas", FOURFOLD_COLOUR), 1)
        states = [row["State"] for row in self.page.table("#places")]
        self.assertEqual(states, ["1,000 outlying"] * 3 + ["1 outlying"] + ["normal"] * 4)

    def test_names_stay_text(self):
        folder = "<!--<script><"
        os.mkdir(folder)
        path = make_trace(f"{folder}/script>{MARKUP}.h5", f"prefix={MARKUP}", "slow=2,2,4,0")
        self.show(path)
        self.assertIn(path, self.page.texts("header p")[0])
        self.assertIn(MARKUP, self.page.texts(".finding p")[0])
        self.page.press("#findings", "Show")
        self.page.reload()
        self.assertEqual(self.place(), MARKUP + "1")
        self.assertEqual(self.page.all("img"), [])

    def test_choosing_among_runs(self):
        self.show(make_trace("first.h5"), make_trace("second.h5", "seed=2", "frozen=3,1,1,20"))
        self.assertEqual(self.page.all(".finding"), [])
        self.choose("#run", "1")
        self.await_runs("second.h5")
        self.assertIn("frozen rank", self.page.texts(".finding h3"))
        driver = self.page.driver
        for move, path in ((driver.back, "first.h5"), (driver.forward, "second.h5"),
                           (lambda: (driver.get("about:blank"), driver.back()), "second.h5")):
            move()
            self.await_runs(path)
            self.assertIn(path, self.page.texts("#run :checked")[0])

    def test_back_forward_reload_and_links_keep_the_view(self):
        self.show_slow_node()
        self.page.press("#places", "s1")
        self.page.press("#timeline", "Zoom in")
        self.go_to("6")
        self.page.press("#timeline", "Zoom in")
        self.page.wait_until(lambda: self.page.fragment() == "#place=rank:6&from=22.5&until=37.5")
        driver, link = self.page.driver, self.page.fragment()
        for move, place, period in (
                (self.page.reload, "rank 6", "22.5 s to 37.5 s"),
                (driver.back, "s1", "15.0 s to 45.0 s"),
                (driver.back, "Whole job", "0.0 s to 60.0 s"),
                (driver.forward, "s1", "15.0 s to 45.0 s"),
                (lambda: self.page.open(self.path, link), "rank 6", "22.5 s to 37.5 s")):
            move()
            self.await_place(place)
            self.assertEqual(self.period(), period)

    def test_a_bad_fragment_gives_the_default_view(self):
        self.show_slow_node()
        for bad in ("run=1", "run=length", "beside=0", "place=rank:16", "place=__proto__",
                    f"place={MARKUP}%zz", "from=1", "from=5&until=5", "from=-1&until=5",
                    "from=0&until=Infinity", "task=0.1e9", "task=0"):
            self.go_to("6")
            self.page.driver.execute_script("location.hash = arguments[0]", f"{bad}&place=rank:3")
            self.await_place("Whole job")
            self.assertEqual(self.period(), "0.0 s to 60.0 s")

    def test_two_runs_side_by_side(self):
        self.show(make_trace("short.h5", "seconds=30"),
                  make_trace("long.h5", "ranks=16", "seed=2", "slow=10,2,4,0"))
        self.choose("#beside", "1")
        self.await_runs("short.h5", "long.h5")
        left, right = self.page.box("#timeline canvas"), self.page.box("#timeline-beside canvas")
        self.assertEqual(left["top"], right["top"])
        self.assertLess(left["right"], right["left"])
        self.assertEqual(self.page.table("#comparison")[0],
                         {"Figure": "Wall time", "A": "30 s", "B": "60 s", "B over A": "2.00×"})
        self.page.press("#timeline-beside", "Zoom in")
        self.assertEqual(self.page.texts(".timeline output"), ["15.0 s to 45.0 s"] * 2)
        for name, rows in ("n1", [2, 2]), ("n5", [8, 2]):
            self.go_to(name)
            self.page.reload()
            self.assertEqual([self.page.stripes(f"{chart} canvas", FIT_COLOUR)
                              for chart in ("#timeline", "#timeline-beside")], rows)
        self.assertIn("short.h5 has no such place", self.page.texts("nav + p")[0])

    def test_a_finding_and_its_table_agree(self):
        text = self.show(make_trace("late.h5", "slow=2,2,6,30"))["findings"][0]["text"]
        factor, since = re.search(r"ran (\S+) slower from (\d+) s", text).groups()
        self.page.one("#timeline canvas").send_keys("++++", Keys.SHIFT, Keys.ARROW_LEFT * 20)
        self.page.press("#findings", "Show")
        shown_from, shown_until = map(float, re.findall(r"[\d.]+", self.period()))
        self.assertTrue(20 < shown_from < float(since) and shown_until == 60, self.period())
        for row in self.page.table("#places"):
            self.assertRegex(row["While slow"], f"^{factor} compute from {since} s")
            self.assertLess(float(row["Compute, whole run"][:-1]), float(factor[:-1]) / 2)
        self.assertFalse(self.page.overflows("#places .table"))

    def test_idle_time_is_not_waiting_for_a_core(self):
        self.show(make_trace("crowded.h5", "ranks=4", "crowded=0,2,2,0"))
        rows = {row["Node"]: row for row in self.page.table("#places")}
        self.assertGreater(float(rows["n0"]["Waited for a core"].rstrip(" s")), 30)
        self.assertEqual(rows["n1"]["Waited for a core"], "0 s")
        self.assertNotEqual(rows["n1"]["Idle"], "0 s")

    def test_not_being_waited_for_is_no_alarm(self):
        self.show(make_trace("one.h5", "ranks=1"))
        self.edit_run(lambda data: data["ranks"].update(passedOver=data["ranks"]["threads"]))
        self.assertEqual(self.page.table("#places")[0]["State"], "normal, not waited for")
        self.assertEqual(self.page.all("#places .alarming"), [])

    def test_the_search_takes_names_as_they_are_typed(self):
        self.show_slow_node()
        for typed, name in (("N3", "n3"), ("rank2", "rank 2"), (" Rank  03 ", "rank 3"),
                            ("r4", "rank 4"), ("node n1", "n1"), ("TOP/s1", "s1")):
            self.go_to(typed)
            self.assertEqual(self.place(), name)
        self.go_to("n33")
        self.assertIn("no such", self.page.one("nav input").get_attribute("validationMessage"))

    def test_the_traces_of_the_release_open(self):
        for name in "trace-2.h5", "trace-log-1.live":
            self.show(f"{os.environ['COVEY_SOURCE']}/tests/formats/{name}")
            self.page.one("#timeline canvas").send_keys(Keys.HOME, Keys.ARROW_DOWN)
            self.assertRegex(self.page.details()[2], "^took ")

    def test_a_task_is_explained_whole(self):
        self.show(make_trace("one.h5", "ranks=1"))
        first = self.walk("#timeline")[1]
        self.assertEqual(first[1], "fit, task 0")
        took = re.fullmatch(r"took ([\d.]+) s from 0.6 s, predicted [\d.]+ s", first[2])
        self.assertGreater(float(took[1]), 3)  # of ten spans, which are each under 1 s
        self.assertIn("10 steps", first[3])

    def test_a_task_has_its_stage_member_and_fold_and_leads_to_the_timeline(self):
        summary = stacked_run()
        self.show("stacked.trace.h5")
        dots, named = self.walk("#tasks"), []
        for _, task, member, *_ in dots:
            stage, fold = re.fullmatch(r"(\w+): fit, task \d+, fold (\d)", task).groups()
            named.append((stage, member.replace(" ", ""), int(fold)))
        members = [(["training", "stacking"][one["level"]], one["member"])
                   for one in summary["members"]]
        self.assertCountEqual(named, [(*members[task["member"]], task["fold"])
                                      for task in summary["tasks"]])
        self.page.one("#tasks canvas").send_keys(Keys.ENTER)
        rank, *words, _ = dots[-1]
        self.await_place(rank.split(" · ")[0])
        self.page.reload()
        self.assertEqual(self.page.texts(".marked"), [" · ".join(words)])
        self.assertIn(words[:2], [details[1:3] for details in self.walk("#timeline")])

    def test_the_keyboard_opens_details_and_rows(self):
        self.show_slow_node()
        for chart, words in ("#timeline", "fit, task 1"), ("#heat", "iteration"):
            canvas = self.page.one(f"{chart} canvas")
            canvas.send_keys(Keys.HOME, Keys.ARROW_DOWN)
            self.assertEqual(self.page.details()[0], "rank 1 · n0")
            self.assertIn(words, self.page.details()[1])
            canvas.send_keys(Keys.ESCAPE)
            self.assertEqual(self.page.details(), [])
        canvas.send_keys(Keys.END, Keys.ARROW_DOWN * 2, Keys.ENTER)
        self.await_place("rank 2")

    def test_on_a_phone(self):
        with self.page.phone():
            self.show(make_trace("named.h5", "prefix=gpu-a-", "slow=2,2,4,0"))
            self.assertFalse(self.page.overflows("html"))
            self.assertEqual(self.page.texts(".finding code"), ["--exclude=gpu-a-1"])
            self.assertLess(self.page.box(".finding code")["height"], 30)
            self.page.one("#tasks canvas").send_keys(Keys.HOME)
            for target in "#outline", "#heat canvas", "#timeline canvas":
                before, point = self.page.details(), self.page.middle(target)
                ActionChains(self.page.driver).send_keys(Keys.ESCAPE).perform()
                self.page.tap(point)
                self.page.wait_until(lambda: "Tap again" in "".join(self.page.details())
                                     and self.page.details() != before)
            self.assertEqual(self.place(), "Whole job")
            rank = self.page.details()[0].split(" · ")[0]
            self.page.tap(point)
            self.await_place(rank)
            self.page.one("#timeline canvas").send_keys(Keys.HOME)
            left = self.page.box("#outline")["left"]
            self.page.one("#timeline canvas").send_keys(Keys.END)
            self.assertGreater(self.page.box("#outline")["right"] - left, 260)

    def test_phases_come_from_the_data_and_differ_in_colour(self):
        def add_phases(data):
            phases = data["overview"]["phases"]
            phases += [f"phase {i}" for i in range(len(phases), 24)]
            for totals in data, *data["counters"]:
                totals["byPhase"] = [totals["byPhase"][1]] * len(phases)
            data.update(heatMaps=[], tasks=dict(data["tasks"], count=0))

        self.show(make_trace("healthy.h5"))
        self.assertEqual(self.page.texts("#timeline .legend li"), ["read", "fit", "write", "idle"])
        self.edit_run(add_phases)
        colours = [list(map(int, re.findall(r"\d+", one.get_attribute("style"))))
                   for one in self.page.all("#timeline .legend i")]
        self.assertGreater(len(colours), 24)
        self.assertGreater(min(math.dist(*two) for two in itertools.combinations(colours, 2)), 40)
        self.assertEqual(self.page.all("#tasks, #heat, #members"), [])

    def test_a_real_run_shows_its_members(self):
        summary = stacked_run()
        self.show("stacked.trace.h5")
        shown = {row["Member"]: row for row in self.page.table("#members")}
        self.assertEqual(len(shown), len(summary["members"]))
        self.assertIn("stacked", self.page.texts("#members mark"))
        for member in summary["members"]:
            row = shown[member["member"] + " stacked" * member["level"]]
            self.assertAlmostEqual(float(row["Weight"]), member["weight"], delta=0.006)
            self.assertAlmostEqual(float(row[summary["metric"]]) / member["score"], 1, delta=1e-4)
        self.assertIn(f"job's {len(summary['tasks'])} tasks", self.page.one("#tasks").text)
        self.assertFalse(self.page.overflows("#members .table"))
        with self.page.phone():
            self.assertFalse(self.page.overflows("#members .table"))

    def test_a_profile_shows_its_program_calls_and_iterations(self):
        program = os.environ["COVEY_BUILD"] + "/tests/support/spmd"
        run(os.environ["MPIEXEC"], "-n", "2", os.environ["COVEY"], "profile", "-o", "ring.trace.h5",
            "--", "env", "STEPS=30", program)
        self.show("ring.trace.h5")
        self.assertEqual(self.page.texts("h1"), [f"covey profile of {program}"])
        calls = {row["Call"]: row["Calls"] for row in self.page.table("#calls")}
        self.assertEqual(calls["MPI_Send"], "120")
        self.assertTrue(self.page.texts("#heat h3")[0].startswith("compute"))
        self.assertNotIn("message", [row["Phase"] for row in self.page.table("#phases")])
        self.assertEqual(self.page.all("#tasks, #members"), [])

    def test_real_jobs_of_each_kind_on_columns_named_with_markup(self):
        with open("train.csv", newline="") as source, open("marked.csv", "w", newline="") as target:
            header, *rows = csv.reader(source)
            csv.writer(target).writerows([[name + MARKUP for name in header], *rows])
        run_job("train", "marked.csv", "--target", "y" + MARKUP, "-o", "marked.h5",
                "--member", "linear")
        run_job("predict", "marked.h5", "marked.csv", "-o", "predicted.h5")
        run_job("matmul", "A.h5:/A", "B.h5:/B", "-o", f"{MARKUP}.h5:/C", "--code", "mds")
        for output, phase in ("marked", "fit"), ("predicted", "predict"), (MARKUP, "multiply"):
            self.show(f"{output}.trace.h5")
            self.assertIn(phase, [row["Phase"] for row in self.page.table("#phases")])
            self.assertEqual(self.page.all("img"), [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
