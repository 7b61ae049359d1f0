#!/usr/bin/env bash
# The report's page in headless Chromium: see page.py.
# shellcheck source=tests/support/system.sh
source "$COVEY_SOURCE/tests/support/system.sh"

command -v chromedriver >/dev/null || skip "Chromium and its driver are not installed"
/usr/bin/python3 -c 'import selenium' 2>/dev/null || skip "Selenium is not installed"

test_page_in_a_browser() {
    make_tables regression
    make_factors 200 200 200
    PYTHONPATH=$COVEY_SOURCE/tests/support time_limit=280 \
        limited /usr/bin/python3 -B "$COVEY_SOURCE/tests/system/page.py"
}

run_tests
