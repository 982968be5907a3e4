# Completion for drover in fish. Load it with: drover completion fish | source

function __drover_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l lines ($program __complete -- $words "$typed" 2>/dev/null)
    if test "$lines[1]" = :files
        set -l flag (string match -r -- '^-[^=]*=' "$typed")
        set -l path (string replace -r -- '^-[^=]*=' '' "$typed")
        string join \n -- "$flag"(__fish_complete_path "$path")
    else
        string join \n -- $lines
    end
end

complete -c drover -f -a '(__drover_complete)'
