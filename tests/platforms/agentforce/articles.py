"""Knowledge articles for the stand-in org."""


def article(name: str, audience: str, answer: str, **fields: str) -> dict:
    flags = {f"IsVisibleIn{each}": each in ("App", audience) for each in ("App", "Csp", "Pkb", "Prm")}
    common = {"UrlName": name, "Title": name.title(), "Language": "en_US", "PublishStatus": "Online"}
    return common | flags | {"Answer__c": f"<p>{answer}</p>"} | fields


ARTICLES = [
    article("returns", "Pkb", "Boots can come back within thirty days."),
    article("../warranty", "Csp", "Tents are covered.", Note__c="Poles <9mm & pegs are not."),
    article("margins", "App", "Boots carry a markup of half."),
    article("wholesale", "Prm", "Partners pay less."),
    article("draft", "Pkb", "Boots are free.", PublishStatus="Draft"),
]
