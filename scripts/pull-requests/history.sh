# shellcheck shell=bash
# Sourced by the Action and by the pre-commit hook. Fetches from origin what a shallow clone lacks.

stop() {
    echo "error: $1" >&2
    exit 2
}

is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }

fetch() { git fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head "$@" >&2; }

commit_of() { git rev-parse --verify --quiet --end-of-options "$1^{commit}"; }

# Fetches the commit with this full id, unless the clone has it. A whole clone stays whole.
need_commit() {
    commit_of "$1" >/dev/null && return 0
    [[ $1 =~ ^[0-9a-f]{40,64}$ ]] || return 1
    if is_shallow; then fetch --depth=1 origin "$1"; else fetch origin "$1"; fi
}

# Whether the clone's history is cut off between the common ancestor $2 and either $1 or HEAD. A nearer
# ancestor could lie behind the cut.
is_cut_off() {
    is_shallow && grep -qxFf "$(git rev-parse --git-path shallow)" <(git rev-list "$1" HEAD --not "$2")
}

# Prints the commit at which HEAD left the history of the commit $1.
merge_base() {
    local found more
    for more in --deepen=50 --deepen=500 --unshallow ''; do
        if found=$(git merge-base "$1" HEAD) && ! is_cut_off "$1" "$found"; then
            echo "$found"
            return 0
        fi
        if [ -z "$more" ] || ! is_shallow; then break; fi
        # Origin lacks a commit that was made here.
        fetch "$more" origin "$1" "$(git rev-parse HEAD)" 2>/dev/null || fetch "$more" origin || break
    done
    stop "cannot find where HEAD branched from $1; fetch the whole history, as with fetch-depth: 0"
}
