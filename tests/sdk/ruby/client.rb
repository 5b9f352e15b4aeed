# Makes a payment over a connection that is set up as stripe-ruby sets up its own: no proxy from the
# environment, and no roots but its own. The SDK itself is not among this suite's packages.

raise "the hook loaded a gem before the program could choose its version" if defined?(Net::HTTP) || defined?(JSON)

require "net/http"
require "securerandom"

connection = Net::HTTP.new("api.stripe.com", 443, nil, nil)
connection.use_ssl = true
connection.verify_mode = OpenSSL::SSL::VERIFY_PEER
connection.cert_store = OpenSSL::X509::Store.new
headers = { "Authorization" => "Bearer #{ENV.fetch('STRIPE_SECRET_KEY')}", "Idempotency-Key" => SecureRandom.uuid,
            "Content-Type" => "application/x-www-form-urlencoded" }
puts connection.start { connection.post("/v1/payment_intents", ARGV.fetch(0), headers) }.body
