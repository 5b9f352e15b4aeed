<?php
// Makes a payment through a stand-in for stripe-php, which is not among this suite's packages.
// It is loaded as Composer loads it, or as its `init.php` does.

namespace Composer\Autoload {
    function register(): void
    {
        spl_autoload_register(fn () => require_once __DIR__ . '/Stripe.php', true, true);
    }
}

namespace Stripe\Util {
    function isV2(string $path): bool
    {
        return substr($path, 0, 3) === '/v2';
    }
}

namespace {
    if ($argv[1] === 'composer') {
        Composer\Autoload\register();
    } else {
        require __DIR__ . '/Stripe.php';
        Stripe\Util\isV2('/v1/payment_intents');
    }
    $call = curl_init('https://api.stripe.com/v1/payment_intents');
    curl_setopt_array($call, [
        CURLOPT_CAINFO => Stripe\Stripe::$bundle,
        CURLOPT_HTTPHEADER => ['Authorization: Bearer ' . getenv('STRIPE_SECRET_KEY')],
        CURLOPT_POSTFIELDS => $argv[2],
    ]);
    if (!curl_exec($call)) {
        throw new RuntimeException(curl_error($call));
    }
}
