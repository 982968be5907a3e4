#compdef drover
# Completion for drover in zsh. Load it, after compinit, with: eval "$(drover completion zsh)"

_drover() {
  local -a lines offers
  local line word
  lines=(${(f)"$(${${(Q)words[1]}/#\~/$HOME} __complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    compset -P '-*='
    _files
    return
  fi
  for line in $lines; do
    word=${${${line%%$'\t'*}//\\/\\\\}//:/\\:}
    [[ $line == *$'\t'* ]] && word+=:${line#*$'\t'}
    offers+=($word)
  done
  _describe drover offers
}

# From a folder in fpath, this file is the body of the function.
if [[ $funcstack[1] == _drover ]]; then
  _drover "$@"
else
  compdef _drover drover
fi
