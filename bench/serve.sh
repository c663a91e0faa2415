#!/bin/sh
exec tests/needs/e2b.slow.sh
