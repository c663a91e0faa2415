#!/bin/sh
exec sh tests/needs/bridge.slow.sh
