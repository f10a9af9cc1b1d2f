#!/bin/sh
if [ "$1" = remove ]; then
	/usr/share/kaiwu/allow-sandbox.sh --remove /usr/bin/kaiwu
fi
