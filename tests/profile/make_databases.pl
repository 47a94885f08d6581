#!/usr/bin/perl
# Writes small location databases, of made-up facts about reserved addresses, into a folder.
use strict;
use warnings;

use MaxMind::DB::Writer::Tree;

my $folder = shift or die "usage: $0 FOLDER\n";
mkdir $folder;

my %types = (
    ( map { $_ => 'map' } qw(city continent country location names postal traits) ),
    ( map { $_ => 'double' } qw(latitude longitude) ),
    subdivisions             => [ 'array', 'map' ],
    autonomous_system_number => 'uint32',
);

sub write_database {
    my ( $name, $ip_version, %records ) = @_;
    my $tree = MaxMind::DB::Writer::Tree->new(
        ip_version               => $ip_version,
        record_size              => 24,
        database_type            => $name,
        languages                => ['en'],
        description              => { en => 'For tests' },
        remove_reserved_networks => 0,
        map_key_type_callback    => sub { $types{ $_[0] } // 'utf8_string' },
    );
    $tree->insert_network( $_, $records{$_} ) for sort keys %records;
    open my $file, '>:raw', "$folder/$name.mmdb" or die "$folder/$name.mmdb: $!\n";
    $tree->write_tree($file);
    close $file or die "$folder/$name.mmdb: $!\n";
}

my %germany = ( country => { iso_code => 'DE' }, continent => { code => 'EU' } );
my %japan   = ( country => { iso_code => 'JP' }, continent => { code => 'AS' } );
my %munich  = (
    %germany,
    subdivisions => [ { iso_code => 'BY', names => { en => 'Bavaria' } } ],
    city         => { names    => { en => 'Munich' } },
    postal       => { code     => '80331' },
    location     => { latitude => 48.1374, longitude => 11.5755, time_zone => 'Europe/Berlin' },
);
my %network =
    ( autonomous_system_number => 64496, autonomous_system_organization => 'Example Hosting' );

write_database(
    'GeoLite2-City', 6,
    '127.0.1.0/24'  => \%munich,
    '127.0.2.0/24'  => \%japan,
    '2001:db8::/32' => \%japan,
);
write_database( 'GeoLite2-Country', 6, '127.0.1.0/24' => \%japan, '127.0.3.0/24' => \%germany );
write_database( 'GeoLite2-ASN',     4, '127.0.1.0/24' => \%network );
write_database( 'Enterprise', 6,
    '127.0.1.0/24' =>
        { traits => { %network, isp => 'Example Mobile', connection_type => 'Cellular' } } );
write_database( 'Unrelated', 6, '127.0.1.0/24' => { domain => 'example.com' } );
