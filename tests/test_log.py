import io

from engine_host.log import Log, Logger


def test_a_narrow_or_closed_stream_costs_no_line_and_no_host():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    logger = Logger(Log(stream), "baseapp")
    logger.info("café 商店")
    assert stream.buffer.getvalue().rstrip().endswith(b"[baseapp] caf\xe9 \\u5546\\u5e97")
    heard = []
    logger.sink.observers.append(heard.append)
    stream.close()
    logger.error("after the close")
    assert [record.text for record in heard] == ["after the close"]
