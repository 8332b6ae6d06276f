"""Stands in for `gh api` on one pull request's comments, which it keeps in comments.json."""
import json
import re
import sys
from pathlib import Path

words, store = sys.argv[1:], Path("comments.json")
comments = json.loads(store.read_text()) if store.exists() else []
if "--jq" in words:
    start = re.search(r'startswith\("(.*?)"\)', words[words.index("--jq") + 1])[1]
    print(*(comment["id"] for comment in comments if comment["body"].startswith(start)), sep="\n")
    sys.exit()
body = Path(next(word for word in words if word.startswith("body=@"))[6:]).read_text()
if "PATCH" in words:
    comments[int(words[words.index("PATCH") + 1].rpartition("/")[2]) - 1]["body"] = body
else:
    comments.append({"id": len(comments) + 1, "body": body, "user": {"login": "github-actions[bot]", "type": "Bot"}})
store.write_text(json.dumps(comments))
