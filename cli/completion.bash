# Completion for drover in bash. Load it with: eval "$(drover completion bash)"

_drover() {
  # COMP_WORDS is split at = and :, which flags and addresses hold, so split
  # the line again. Without -r, read takes backslashes as the shell does.
  local line=${COMP_LINE:0:COMP_POINT} words
  line=${line//[\"\']/}
  IFS=$' \t' read -a words <<<"$line."
  local last=$((${#words[@]} - 1))
  words[last]=${words[last]%.}

  # Bash replaces only what follows the last = or :.
  local kept=
  [[ ${words[last]} == *[=:]* ]] && kept=${words[last]%"${2//\\/}"}

  local word about
  COMPREPLY=()
  while IFS=$'\t' read -r word about; do
    if [[ $word == :files ]]; then
      compopt -o default 2>/dev/null
      return
    fi
    printf -v word %q "${word#"$kept"}"
    COMPREPLY+=("$word")
  done < <("${words[0]/#\~/$HOME}" __complete -- "${words[@]:1}" 2>/dev/null)
}

complete -F _drover drover
