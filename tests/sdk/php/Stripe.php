<?php

namespace Stripe;

/** The one setting of the SDK that the hook changes. */
class Stripe
{
    public static $bundle = '/etc/ssl/certs/ca-certificates.crt';

    public static function setCABundlePath(string $path): void
    {
        self::$bundle = $path;
    }
}
