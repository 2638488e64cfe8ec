# Loads a team's variables by directory, in fish. teamai writes this file.

function __teamai_load
    # A trace of this would print secrets.
    set -l fish_trace
    if test -x "$HOME/.teamai/bin/hooks/teamai"
        "$HOME/.teamai/bin/hooks/teamai" shell-env fish $argv </dev/null | source
    end
    return 0
end

function __teamai_untouched
    return 0
end

# `bash -c` reads no start-up file but the one that BASH_ENV names. bash expands the name itself.
if test "$BASH_ENV" != '$HOME/.teamai/env-bash.sh'
    test -n "$BASH_ENV"; and set -gx __TEAMAI_BASH_ENV $BASH_ENV
    set -gx BASH_ENV '$HOME/.teamai/env-bash.sh'
end

if status is-interactive
    function __teamai_moved --on-variable PWD
        __teamai_load
    end
    # config.fish runs after this file and may set the same variables, so the first prompt looks again.
    function __teamai_first --on-event fish_prompt
        functions --erase __teamai_first
        __teamai_untouched; or __teamai_load --again
    end
    __teamai_load --again
else
    __teamai_load
end
