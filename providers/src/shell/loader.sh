# Loads a team's variables by directory, in bash and zsh. teamai writes this file.

# A trace of this would print secrets, so tracing is off while it runs.
__teamai_load() {
  { __teamai_flags=$-; set +xv; } 2>/dev/null
  if [ "$PWD" != "${__teamai_dir-}" ] || { [ -n "${1-}" ] && ! __teamai_untouched; }; then
    __teamai_dir=$PWD
    if [ -x "${HOME-}/.teamai/bin/hooks/teamai" ]; then
      eval "$(exec "$HOME/.teamai/bin/hooks/teamai" shell-env "$__teamai_shell" ${1+"$1"} </dev/null)"
    fi
  fi
  case $__teamai_flags in *v*) set -v ;; esac
  case $__teamai_flags in *x*) set -x ;; esac
  return 0
}

# Start-up files that run after this one may set the same variables, so the first prompt looks again.
__teamai_prompt() {
  { __teamai_code=$?; } 2>/dev/null
  __teamai_load ${__teamai_again:+--again}
  __teamai_again=
  return "$__teamai_code"
}

if [ -z "${__teamai_shell-}" ]; then
  __teamai_untouched() { :; }
  if [ -n "${ZSH_VERSION-}" ]; then __teamai_shell=zsh; else __teamai_shell=bash; fi
  case $__teamai_shell:$- in
    zsh:*i*)
      eval 'chpwd_functions+=(__teamai_load); precmd_functions+=(__teamai_prompt)'
      ;;
    bash:*i*)
      PROMPT_COMMAND="__teamai_prompt${PROMPT_COMMAND:+
$PROMPT_COMMAND}"
      # Without these, `cd project && make` would run before the next prompt switches.
      for __teamai_name in cd pushd popd; do
        declare -F "$__teamai_name" >/dev/null ||
          eval "function $__teamai_name { builtin $__teamai_name \"\$@\" && __teamai_load; }"
      done
      ;;
  esac
fi

# `bash -c` reads no start-up file but the one that BASH_ENV names. bash expands the name itself.
if [ "${BASH_ENV-}" != '$HOME/.teamai/env-bash.sh' ]; then
  if [ -n "${BASH_ENV-}" ]; then export __TEAMAI_BASH_ENV="$BASH_ENV"; fi
  export BASH_ENV='$HOME/.teamai/env-bash.sh'
fi

# A script keeps a value that its caller chose. A terminal starts afresh.
case $- in
  *i*) __teamai_again=1; __teamai_load --again ;;
  *) __teamai_load ;;
esac
