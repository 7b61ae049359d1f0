"""The report's page, in a browser. page.sh runs this in a folder with train.csv, A.h5, B.h5."""
import csv
import json
import os
import subprocess
import unittest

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
            self.assertAlmostEqual(float(worst["Compute"].rstrip("×")), 4, delta=0.5)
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
        canvas.send_keys(Keys.ARROW_RIGHT)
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
        self.assertEqual(self.page.texts("nav [aria-current]"), ["rank 0"])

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
        self.assertEqual(self.page.texts("nav [aria-current]"), [MARKUP + "1"])
        self.assertEqual(self.page.all("img"), [])

    def test_choosing_among_runs(self):
        self.show(make_trace("first.h5"), make_trace("second.h5", "seed=2", "frozen=3,1,1,20"))
        self.assertEqual(self.page.all(".finding"), [])
        Select(self.page.one("#runs select")).select_by_index(1)
        self.page.wait_until(lambda: "frozen rank" in self.page.texts(".finding h3"))

    def test_a_real_run_shows_its_members(self):
        summary = run_job("train", "train.csv", "--target", "y", "-o", "model.h5",
                          "--member", "gbt:trees=20", "--member", "linear")
        self.show("model.trace.h5")
        shown = {row["Member"]: row for row in self.page.table("#members")}
        self.assertEqual(len(shown), 2)
        for member in summary["members"]:
            row = shown[member["member"]]
            self.assertAlmostEqual(float(row["Weight"]), member["weight"], delta=0.006)
            self.assertAlmostEqual(float(row[summary["metric"]]) / member["score"], 1, delta=1e-4)
        self.assertIn(f"job's {len(summary['tasks'])} tasks", self.page.one("#tasks").text)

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
