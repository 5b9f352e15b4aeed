# Sends Net::HTTP's connections for the vendors' hosts to Onceward. Stripe's SDK ignores HTTPS_PROXY,
# and trusts only the bundle that it ships.
#
# It requires nothing, since loading a default gem this early would fix its version before Bundler can.

module OncewardRedirect
  ADDRESS, PORT, BUNDLE, *HOSTS = File.readlines(File.join(__dir__, "redirect.txt"), chomp: true)

  module Connection
    private def connect(*)
      if use_ssl? && HOSTS.include?(address.downcase.chomp("."))
        self.proxy_from_env = false
        self.proxy_address = ADDRESS
        self.proxy_port = Integer(PORT)
        self.proxy_user = nil
        # A store of its own, since the SDK's is shared with its other connections.
        self.cert_store = OpenSSL::X509::Store.new.tap { |store| store.add_file(BUNDLE) }
      end
      super
    end
  end

  if defined?(::Net::HTTP)
    ::Net::HTTP.prepend(Connection)
  else
    # A class may have a `name` of its own.
    name_of = Module.instance_method(:name)
    TracePoint.new(:class) do |opened|
      next unless name_of.bind(opened.self).call == "Net::HTTP"

      opened.self.prepend(Connection)
      opened.disable
    end.enable
  end
end
