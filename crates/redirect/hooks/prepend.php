<?php
// Gives Stripe's SDK the run's CA bundle. It follows HTTPS_PROXY, but trusts only the bundle that it
// ships. This runs before the SDK is loaded, so it has to catch a later moment.

namespace Onceward {
    function trust(): void
    {
        if (\class_exists('Stripe\Stripe', false)) {
            \Stripe\Stripe::setCABundlePath(\file(__DIR__ . '/redirect.txt', \FILE_IGNORE_NEW_LINES)[2]);
        }
    }

    /** Has the other autoloaders load the SDK's settings, and then changes them. */
    function autoload(string $class): void
    {
        if ($class !== 'Stripe\Stripe') {
            return;
        }
        foreach (\spl_autoload_functions() as $loader) {
            if ($loader !== __FUNCTION__ && !\class_exists($class, false)) {
                $loader($class);
            }
        }
        trust();
    }

    /** The `auto_prepend_file` that this one has replaced. */
    function shadowed(): string
    {
        $found = '';
        foreach (\array_merge([\php_ini_loaded_file()], \explode(",\n", (string) \php_ini_scanned_files())) as $file) {
            $file = \trim((string) $file);
            if ($file !== '' && !\is_file(\dirname($file) . '/redirect.txt')) {
                $found = @\parse_ini_file($file)['auto_prepend_file'] ?? $found;
            }
        }
        return $found;
    }

    \spl_autoload_register('Onceward\autoload');
}

// PHP looks for an unqualified function in its caller's namespace first.

namespace Composer\Autoload {
    /** Composer puts its loader first, and ours has to stay ahead of it. */
    function spl_autoload_register(...$arguments): bool
    {
        $registered = \spl_autoload_register(...$arguments);
        \spl_autoload_unregister('Onceward\autoload');
        \spl_autoload_register('Onceward\autoload', true, true);
        return $registered;
    }
}

namespace Stripe\Util {
    /** The SDK's `init.php` uses no autoloader. The SDK calls this before each request. */
    function substr(...$arguments)
    {
        \Onceward\trust();
        return \substr(...$arguments);
    }
}

namespace {
    if (\Onceward\shadowed() !== '') {
        require \Onceward\shadowed();
    }
}
