def cases(record):
    return []
