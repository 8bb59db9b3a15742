from tax import gross


def main():
    return {"gross": gross(100)}
