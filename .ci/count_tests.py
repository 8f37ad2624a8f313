"""Totals Surefire's reports under the current folder, and fails unless tests ran and all of them passed."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main() -> int:
    passed = failed = skipped = 0
    for report in sorted(Path().glob("**/target/surefire-reports/TEST-*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            if (skip := case.find("skipped")) is not None:
                skipped += 1
                reason = skip.get("message") or (skip.text or "").strip().partition("\n")[0]
                print(f"Skipped {case.get('classname')}.{case.get('name')}: {reason}")
            elif case.find("failure") is not None or case.find("error") is not None:
                failed += 1
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 0 if passed and not failed and not skipped else 1


if __name__ == "__main__":
    sys.exit(main())
