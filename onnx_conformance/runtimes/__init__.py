"""The runtimes that are judged by what they compute, each in a kept child process."""
