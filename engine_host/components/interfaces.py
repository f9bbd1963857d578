"""The interfaces component, where a project talks to outside account and payment services."""

from engine_host.components.service_app import ServiceApp


class InterfacesApp(ServiceApp):
    name = "interfaces"
    ready_callback = "onInterfaceAppReady"
    shutdown_callback = "onInterfaceAppShutDown"
