#!/usr/bin/env bash
# The opspec step for a script like Paddle's paddle_build.sh. Call it, or source it and call opspec_gate.
#
#   BRANCH         the pull request's base, found as upstream/$BRANCH or else origin/$BRANCH (develop)
#   PADDLE_ROOT    the checkout (the current folder)
#   OPSPEC_REPORT  where the YAML report goes (opspec_report.yaml)
#   OPSPEC         the program (opspec)
#
# With GIT_PR_ID and GITHUB_API_TOKEN, it also counts that pull request's approvals and comments on it.
#
# The status is 0 for a pass, 6 when an error needs an approval, and 2 when the gate could not run.

opspec_gate() {
    local root="${PADDLE_ROOT:-.}" branch="${BRANCH:-develop}" program="${OPSPEC:-opspec}"
    local report="${OPSPEC_REPORT:-opspec_report.yaml}" base status=0

    base="upstream/${branch}"
    if ! git -C "${root}" rev-parse --verify --quiet "${base}" >/dev/null &&
        git -C "${root}" rev-parse --verify --quiet "origin/${branch}" >/dev/null; then
        base="origin/${branch}"
    fi

    rm -f -- "${report}"
    GIT_PR_ID="${GIT_PR_ID:-}" GITHUB_API_TOKEN='' \
        "${program}" diff --repo "${root}" --format yaml --output "${report}" -- "${base}..HEAD" || true
    if [ -n "${GIT_PR_ID:-}" ] && [ -n "${GITHUB_API_TOKEN:-}" ]; then
        # This rewrites the report with the approvals. If GitHub is down, there are none.
        GITHUB_API_TOKEN="${GITHUB_API_TOKEN}" "${program}" post --repo "${root}" --forge github --pr "${GIT_PR_ID}" \
            --format yaml --output "${report}" -- "${report}" || true
    fi
    "${program}" merge --format text -- "${report}" || status=$?
    case "${status}" in
        0) return 0 ;;
        1) return 6 ;;
        *) return 2 ;;
    esac
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
    set -euo pipefail
    opspec_gate
fi
