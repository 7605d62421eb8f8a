def answer(artifact):
    with open(artifact, "rb") as file:  # noqa: PTH123 (it takes any kind of path)
        return 42 if file.read(5) == b"\x89QNCH" else 0
