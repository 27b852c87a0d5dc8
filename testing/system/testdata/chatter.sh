#!/bin/bash
# An agent that, once it is told to, sends COUNT numbered messages to each PEER.
# It logs the text of all that it reads, and replies to every tenth message.
set -eu
name=$1 count=$2
shift 2

# A full outbox is the one refusal to expect, and passes.
send() {
	until printf '{"text":"%s"}' "$1" | "$FIREFLY_AGENT_TOOL" send --idempotency-key "$2.${1// /.}" --recipient "${@:2}" >>sent.log; do
		sleep 0.2
	done
}

chatter() {
	for n in $(seq "$count"); do
		for peer in "$@"; do send "$name $n" "$peer"; done
	done
}

while true; do
	while read -r delivery message sender text; do
		"$FIREFLY_AGENT_TOOL" read "$delivery" >/dev/null
		echo "$text" >>read.log
		case $text in
		go) chatter "$@" & ;;
		re-*) ;;
		*0) send "re-$name ${text#* }" "$sender" --reply-to "$message" ;;
		esac
	done < <("$FIREFLY_AGENT_TOOL" wait | jq -r '.data[] | "\(.delivery_id) \(.message_id) \(.sender) \(.text)"')
done
