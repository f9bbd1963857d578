"""The names that KBEngine reads from kbengine.xml, most of which mean nothing to this host."""

from __future__ import annotations

import re
from typing import TypeAlias

from engine_host.project.settings import KEYS

KeyTree: TypeAlias = dict[str, "KeyTree"]

#: Stands for a name that the project chooses.
ANY = "*"

_SIDES = "{internal external}"
_WINDOW = f"messages{{critical internal external}} bytes{_SIDES}"
_TELNET = "telnet_service{port password default_layer}"
_PORTS = "externalTcpPorts_min externalTcpPorts_max externalUdpPorts_min externalUdpPorts_max"
# KBEngine 1.x had one range of ports, and its projects still carry those names.
_PUBLIC = f"{_PORTS} externalPorts_min externalPorts_max externalInterface externalAddress"
_APP = "internalInterface SOMAXCONN"
_ENTITY_APP = f"""{_APP} {_TELNET} loadSmoothingBias ids{{criticallyLowSize}}
    profiles{{cprofile pyprofile eventprofile networkprofile}}"""

_OUTLINE = f"""
    bitsPerSecondToClient packetAlwaysContainLength debugEntity shutdown_time email_service_config
    trace_packet{{debug_type use_logfile disables}}
    thread_pool{{timeout init_create pre_create max_create}}
    urlopen{{lowSpeedTime lowSpeedLimit}}
    customCfg{{param}}
    channelCommon{{
        timeout{_SIDES} readBufferSize{_SIDES} writeBufferSize{_SIDES} resend
        windowOverflow{{send{{tickSentBytes{_SIDES} {_WINDOW}}} receive{{{_WINDOW}}}}}
        encrypt_type sslCertificate sslPrivateKey
        reliableUDP{{
            readPacketsQueueSize{_SIDES} writePacketsQueueSize{_SIDES}
            tickInterval minRTO missAcksResend mtu congestionControl nodelay}}}}
    interfaces{{{_APP} {_TELNET} host port port_min port_max orders_timeout}}
    dbmgr{{
        {_APP} {_TELNET} debug shareDB allowEmptyDigest ids{{increasing_range}} InterfacesServiceAddr
        databaseInterfaces{{{ANY}{{
            pure type host port auth{{username password encrypt}} databaseName numConnections
            autoIncrementInit unicodeString{{characterSet collation}}}}}}
        account_system{{accountDefaultFlags accountDefaultDeadline account_resetPassword{{enable}}}}}}
    cellapp{{
        {_ENTITY_APP} aliasEntityID entitydefAliasID ghostDistance ghostingMaxPerCheck ghostUpdateHertz
        coordinate_system{{entity_posdir_additional_updates entity_posdir_updates{{type smartThreshold}}}}
        witness{{timeout}}}}
    baseapp{{
        {_ENTITY_APP} {_PUBLIC} backupPeriod backUpUndefinedProperties entityRestoreSize
        downloadStreaming{{bitsPerSecondTotal bitsPerSecondPerClient}}
        respool{{buffer_size timeout checktick}}}}
    cellappmgr{{{_APP}}}
    baseappmgr{{{_APP}}}
    loginapp{{{_APP} {_PUBLIC} {_TELNET} encrypt_login account_type http_cbhost http_cbport}}
    machine{{{_PUBLIC} addresses}}
    bots{{
        {_APP} {_TELNET} forceInternalLogin host port port_min port_max isOnInitCallPropertysSetMethods}}
    logger{{{_APP} {_TELNET} tick_max_buffered_logs tick_sync_logs}}
"""


def known_keys() -> KeyTree:
    """The engine's names and the host's. What lies inside a name with no children is not checked."""
    root: KeyTree = {}
    open_sections = [root]
    for name, opens, closes in re.findall(r"([\w*]+)(\{?)(\}*)", _OUTLINE):
        section = open_sections[-1].setdefault(name, {})
        open_sections += [section] * len(opens)
        del open_sections[len(open_sections) - len(closes) :]
    for path in KEYS:
        section = root
        for name in path.split("/"):
            section = section.setdefault(name, {})
    return root
