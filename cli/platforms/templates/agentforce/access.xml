    <classAccesses>
        <apexClass>{{class}}</apexClass>
        <enabled>true</enabled>
    </classAccesses>
