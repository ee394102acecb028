package distro

import (
	"os"

	"go.yaml.in/yaml/v3"
)

// ReadConfig reads a collector's config, such as one of the examples.
func ReadConfig(path string) (config Settings, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(text, &config)
	return config, err
}

// Section returns the part of a config at the end of a path of keys, or nil.
func Section(config Settings, path ...string) Settings {
	for _, key := range path {
		config, _ = config[key].(Settings)
	}
	return config
}
