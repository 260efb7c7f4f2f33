"""get.py CLIENT URL… prints each URL's body, or 'aborted'."""
import asyncio, os, ssl, sys

HEADERS = {"authorization": "Bearer " + os.environ.get("KEY", "")}


def with_requests(url):
    import requests
    return requests.get(url, headers=HEADERS).text


def with_httpx(url):
    import httpx
    return httpx.get(url, headers=HEADERS).text


def with_aiohttp(url):
    import aiohttp

    async def get():
        async with aiohttp.ClientSession() as session, session.get(url, headers=HEADERS) as response:
            return await response.text()

    return asyncio.run(get())


def with_strict(url):
    """As Python 3.13 verifies by default."""
    from urllib.request import Request, urlopen
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return urlopen(Request(url, headers=HEADERS), context=context).read().decode()


for url in sys.argv[2:]:
    try:
        print(globals()["with_" + sys.argv[1]](url))
    except Exception as error:
        print("aborted")
        print(repr(error), file=sys.stderr)
