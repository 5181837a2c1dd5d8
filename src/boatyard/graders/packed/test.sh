#!/bin/bash
cd "$(dirname "$0")" && exec python3 -B -s grader.py
