"""Small files in the project against the same job elsewhere in the guest."""

from harness import scratch_user
from measure import compare, verdict

JOB = """
    mkdir many; cd many
    seq 20000 | xargs touch; seq 20000 | xargs stat -c %s > /dev/null
    cd ..; rm -r many
"""


def main() -> None:
    with scratch_user() as cordon:
        cordon("create", "work")

        def job(folder: str) -> None:
            cordon("exec", "work", "--cwd", folder, "--", "sh", "-ec", JOB)

        jobs = {
            "20,000 files in the project": lambda: job(str(cordon.project)),
            "20,000 files in the home folder": lambda: job("/home/user"),
        }
        project, elsewhere = compare(jobs, 2).values()
        verdict("project / elsewhere", project / elsewhere, at_most=1.5)


if __name__ == "__main__":
    main()
